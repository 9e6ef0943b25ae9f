#include "pg/privileges.h"

extern "C" {
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace colonnade::pg {

void check_may_execute(Oid function, Oid role) {
  const AclResult result = object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE);
  if (result != ACLCHECK_OK)
    aclcheck_error(result, get_func_prokind(function) == PROKIND_AGGREGATE ? OBJECT_AGGREGATE : OBJECT_FUNCTION,
                   get_func_name(function));
  InvokeFunctionExecuteHook(function);
}

}  // namespace colonnade::pg
