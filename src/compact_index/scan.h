// The access method's callbacks that scan.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/genam.h"
}

namespace colonnade::compact_index {

IndexScanDesc begin_scan(Relation index, int key_count, int order_count);
void rescan(IndexScanDesc scan, ScanKey keys, int key_count, ScanKey orders, int order_count);
bool get_tuple(IndexScanDesc scan, ScanDirection direction);
int64 get_bitmap(IndexScanDesc scan, TIDBitmap* bitmap);
void mark_position(IndexScanDesc scan);
void restore_position(IndexScanDesc scan);
void end_scan(IndexScanDesc scan);

}  // namespace colonnade::compact_index
