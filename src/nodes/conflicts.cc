#include "nodes/conflicts.h"

#include "nodes/moved_partition.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "replication/slot.h"
#include "replication/walreceiver.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

bool creates_slot(const CreateSubscriptionStmt* statement) {
  foreach_node(DefElem, option, statement->options) {
    if (strcmp(option->defname, "create_slot") == 0 && !defGetBoolean(option)) return false;
  }
  return true;
}

// No rollback reaches the slot that CREATE SUBSCRIPTION has made, which would hold the publisher's WAL for ever.
void drop_new_slot(const CreateSubscriptionStmt* statement) {
  if (!creates_slot(statement)) return;
  const Subscription* subscription = GetSubscription(get_subscription_oid(statement->subname, false), false);
  if (subscription->slotname == nullptr) return;
  char* problem = nullptr;
  const bool needs_password = subscription->passwordrequired && !subscription->ownersuperuser;
  WalReceiverConn* publisher =
      walrcv_connect(subscription->conninfo, true, true, needs_password, subscription->name, &problem);
  if (publisher == nullptr) {
    ereport(WARNING,
            errmsg("could not drop replication slot \"%s\" on publisher: %s", subscription->slotname, problem));
    return;
  }
  PG_TRY();
  ReplicationSlotDropAtPubNode(publisher, subscription->slotname, true);
  PG_FINALLY();
  walrcv_disconnect(publisher);
  PG_END_TRY();
}

}  // namespace

List* conflicts_of(Oid table) {
  List* conflicts = NIL;
  const auto add = [&](const char* sentence, const char* name) {
    conflicts = list_append_unique(conflicts, makeString(psprintf(sentence, name)));
  };
  List* publications = GetAllTablesPublications();
  List* family = with_ancestors(table);
  foreach_oid(member, family) {
    publications = list_concat(publications, GetRelationPublications(member));
    publications = list_concat(publications, GetSchemaPublications(get_rel_namespace(member)));
    for_catalog_rows(SubscriptionRelRelationId, SubscriptionRelSrrelidSrsubidIndexId, Anum_pg_subscription_rel_srrelid,
                     member, nullptr, [&](HeapTuple row, TupleDesc /*descriptor*/) {
                       const Oid subscription = reinterpret_cast<Form_pg_subscription_rel>(GETSTRUCT(row))->srsubid;
                       add("Subscription \"%s\" can't write to a node.", get_subscription_name(subscription, false));
                     });
    for_catalog_rows(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, member, nullptr,
                     [&](HeapTuple row, TupleDesc descriptor) {
                       if (heap_attisnull(row, Anum_pg_trigger_tgoldtable, descriptor) &&
                           heap_attisnull(row, Anum_pg_trigger_tgnewtable, descriptor)) {
                         return;
                       }
                       add("Trigger \"%s\" has a transition table, which can't hold rows from a node.",
                           NameStr(reinterpret_cast<Form_pg_trigger>(GETSTRUCT(row))->tgname));
                     });
  }
  foreach_oid(publication, publications) {
    add("Publication \"%s\" would miss the rows on a node.", get_publication_name(publication, false));
  }
  return conflicts;
}

void refuse_new_conflicts(List* tables, List* before, Node* statement) {
  foreach_oid(table, tables) {
    const auto* known = static_cast<List*>(list_nth(before, foreach_current_index(table)));
    List* added = is_moved(table) ? list_difference(conflicts_of(table), known) : NIL;
    if (added == NIL) continue;
    if (IsA(statement, CreateSubscriptionStmt)) drop_new_slot(castNode(CreateSubscriptionStmt, statement));
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("partition \"%s\" is on a node", get_rel_name(table)),
            errdetail("%s", strVal(linitial(added))),
            errhint("Name only the local partitions, or bring this one back first."));
  }
}

}  // namespace colonnade::nodes
