// The schema that holds the extension. PostgreSQL makes it if need be, but it is no member of the extension. So a dump
// creates it even where it exists, and anyone who may create schemas can make it first.
#pragma once

namespace colonnade::admin {

void install_schema_hooks();

}  // namespace colonnade::admin
