#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "access/page_tools.h"
#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_language_d.h"
#include "catalog/pg_proc.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
}

namespace colonnade::access {
namespace {

struct PageTool {
  std::string_view symbol;  // In its library. The name in SQL can be anything.
  bool needs_heap_pages;
};

// The two checks set hint bits in whatever they take for a tuple, which may even lie in the next buffer. The rest of
// contrib refuses other access methods by itself.
constexpr std::array<PageTool, 13> kTools = {{{"pg_check_visible", true},
                                              {"pg_check_frozen", true},
                                              {"pg_visibility", true},
                                              {"pg_visibility_rel", true},
                                              {"pg_prewarm", false},
                                              {"get_raw_page", false},
                                              {"get_raw_page_1_9", false},
                                              {"get_raw_page_fork", false},
                                              {"get_raw_page_fork_1_9", false},
                                              {"pg_relpages", false},
                                              {"pg_relpages_v1_5", false},
                                              {"pg_relpagesbyid", false},
                                              {"pg_relpagesbyid_v1_5", false}}};

needs_fmgr_hook_type next_needs_hook = nullptr;
fmgr_hook_type next_hook = nullptr;

// None of them calls another.
const PageTool* running_tool = nullptr;
const FmgrInfo* running_call = nullptr;

const PageTool* find_tool(Oid function) {
  HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (row == nullptr) return nullptr;
  const PageTool* found = kTools.end();
  if (reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->prolang == ClanguageId) {
    char* symbol = TextDatumGetCString(SysCacheGetAttrNotNull(PROCOID, row, Anum_pg_proc_prosrc));
    found = std::ranges::find(kTools, std::string_view(symbol), &PageTool::symbol);
    pfree(symbol);
  }
  ReleaseSysCache(row);
  return found != kTools.end() ? found : nullptr;
}

bool needs_hook(Oid function) {
  return find_tool(function) != nullptr || (next_needs_hook != nullptr && next_needs_hook(function));
}

// The server also calls this for every function that has settings or is a security definer, and for those that
// other hooks ask for. One of them may run inside a tool, as an access method's handler does.
void on_call(FmgrHookEventType event, FmgrInfo* function, Datum* state) {
  if (next_hook != nullptr) next_hook(event, function, state);
  if (event == FHET_START && running_tool == nullptr) {
    running_tool = find_tool(function->fn_oid);
    running_call = function;
  } else if (event != FHET_START && function == running_call) {
    running_tool = nullptr;
  }
}

}  // namespace

bool admit_page_tool(Relation table) {
  if (running_tool != nullptr && running_tool->needs_heap_pages) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot read the pages of table \"%s\" as heap pages", RelationGetRelationName(table)),
            errdetail("It is a colonnade table."),
            errhint("Use colonnade.verify() to check its visibility map, and pg_visibility_map() to see it."));
  }
  return running_tool != nullptr;
}

void install_page_tools() {
  next_needs_hook = std::exchange(needs_fmgr_hook, kCallback<needs_hook>);
  next_hook = std::exchange(fmgr_hook, kCallback<on_call>);
}

}  // namespace colonnade::access
