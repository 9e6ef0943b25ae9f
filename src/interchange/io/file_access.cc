#include "interchange/io/file_access.h"

#include "interchange/data/describe.h"
#include "interchange/io/server_file.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_authid_d.h"
#include "catalog/pg_foreign_server_d.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/acl.h"
#include "utils/syscache.h"
}

namespace colonnade::interchange {
namespace {

void require_role(Oid user, Oid role, const char* role_name, const char* action) {
  if (pg_call([&] { return has_privs_of_role(user, role); })) return;
  throw Error{.code = ERRCODE_INSUFFICIENT_PRIVILEGE,
              .message = std::string("permission denied to ") + action + " a file on the server",
              .detail = std::string("Only roles with privileges of the \"") + role_name + "\" role may do that.",
              .hint = "Anyone can use COPY with STDIN or STDOUT, as psql's \\copy does."};
}

bool is_uri(std::string_view path) {
  return path.find("://") != std::string_view::npos && path.find('/') == path.find("://") + 1;
}

bool has_mapping(Oid user, Oid server) {
  return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user), ObjectIdGetDatum(server)) ||
         SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(InvalidOid), ObjectIdGetDatum(server));
}

StoreSettings settings_of(const Location& location) {
  const ForeignServer* server =
      OidIsValid(location.server) ? pg_call([&] { return GetForeignServer(location.server); }) : nullptr;
  if (server == nullptr || strcmp(server->servername, kLocalServerName) == 0) {
    throw Error{.code = ERRCODE_INVALID_PARAMETER_VALUE,
                .message = "a path in an object store needs a server",
                .hint = "Create one with the wrapper colonnade_files, and name it."};
  }
  if (pg_call([&] { return object_aclcheck(ForeignServerRelationId, location.server, location.user, ACL_USAGE); }) !=
      ACLCHECK_OK)
    throw Error{.code = ERRCODE_INSUFFICIENT_PRIVILEGE,
                .message = std::string("permission denied for foreign server ") + server->servername};
  if (!pg_call([&] { return has_mapping(location.user, location.server); })) {
    throw Error{.code = ERRCODE_UNDEFINED_OBJECT,
                .message = std::string("user mapping not found for server \"") + server->servername + '"',
                .hint = "A mapping without options reads public buckets."};
  }
  StoreSettings settings;
  const List* options = pg_call(
      [&] { return list_concat_copy(server->options, GetUserMapping(location.user, location.server)->options); });
  foreach_node(DefElem, option, options) {
    const std::string_view name = option->defname;
    const char* value = strVal(option->arg);
    if (name == "endpoint") settings.endpoint = value;
    if (name == "region") settings.region = value;
    if (name == "machine_credentials")
      settings.uses_machine_credentials = pg_call([option] { return defGetBoolean(option); });
    if (name == "access_key_id") settings.access_key_id = value;
    if (name == "secret_access_key") settings.secret_access_key = value;
    if (name == "session_token") settings.session_token = value;
  }
  return settings;
}

}  // namespace

Oid find_server(const char* name) {
  if (name == nullptr) return InvalidOid;
  const ForeignServer* server = GetForeignServerByName(name, false);
  if (strcmp(GetForeignDataWrapper(server->fdwid)->fdwname, kWrapperName) != 0) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("server \"%s\" does not use the wrapper %s", name, kWrapperName));
  }
  return server->serverid;
}

void check_may_read_local_files(Oid user) {
  require_role(user, ROLE_PG_READ_SERVER_FILES, "pg_read_server_files", "read");
}

FileSystem& FileAccess::store(const std::string& path) {
  if (!is_remote(path)) {
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
                .message = "path \"" + printable(path) + "\" has a scheme that is not supported",
                .hint = "A path is on the server's disk, or begins with s3://."};
  }
  if (store_ == nullptr) {
    const StoreSettings settings = settings_of(location_);
    store_ = interchange_loader::loaded_interchange().open_store(settings);
  }
  return *store_;
}

FileSystem& FileAccess::to_read(const std::string& path) {
  if (is_uri(path)) return store(path);
  if (!may_read_local_files_) check_may_read_local_files(location_.local_user);
  may_read_local_files_ = true;
  return server_files();
}

FileSystem& FileAccess::to_write(const std::string& path) {
  if (is_uri(path)) return store(path);
  require_role(location_.local_user, ROLE_PG_WRITE_SERVER_FILES, "pg_write_server_files", "write");
  return server_files();
}

}  // namespace colonnade::interchange
