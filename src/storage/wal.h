// The WAL resource manager.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/xlog_internal.h"
}

namespace colonnade::storage {

// Not yet reserved with the PostgreSQL project.
inline constexpr RmgrId kResourceManagerId = 173;

// The kinds of record. Stored in WAL: never renumbered or reused.
inline constexpr uint8 kPageChangeRecord = 0x00;
inline constexpr uint8 kLogicalChangeRecord = 0x10;  // Only for logical decoding: replay ignores it.

inline uint8 record_kind(XLogReaderState* record) { return XLogRecGetInfo(record) & XLR_RMGR_INFO_MASK; }

void register_resource_manager(decltype(RmgrData::rm_decode) decode);

}  // namespace colonnade::storage
