// Tells the extension's own SQL functions, and the server's, from the others. Server-style.
#pragma once

#include <initializer_list>
#include <string_view>

#include "pg/server.h"

extern "C" {
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc_d.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::pg {

// Invalid until the extension has been updated. The user needs no right to its schema.
inline Oid own_function(const char* name, std::initializer_list<Oid> arguments) {
  return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                         PointerGetDatum(buildoidvector(arguments.begin(), int(arguments.size()))),
                         ObjectIdGetDatum(get_namespace_oid("colonnade", true)));
}

// Empty for any other function.
inline std::string_view built_in_name(Oid function) {
  return OidIsValid(function) && function < FirstGenbkiObjectId ? get_func_name(function) : "";
}

// The C code behind a function of an extension, or null for a built-in one.
inline PGFunction code_of(Oid function) {
  if (function < FirstNormalObjectId) return nullptr;
  FmgrInfo info;
  fmgr_info(function, &info);
  return info.fn_addr;
}

}  // namespace colonnade::pg
