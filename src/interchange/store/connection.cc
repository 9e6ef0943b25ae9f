#include "interchange/store/connection.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/util/config.h>
#include <unistd.h>

#include <cstdlib>

#include "interchange/data/describe.h"
#include "interchange/format/arrow_streams.h"
#include "interchange/store/requests.h"

extern "C" {
#include "storage/ipc.h"
}

namespace colonnade::interchange {
namespace {

// The AWS library asks the machine's metadata address for a region and for keys, unless it is told not to.
void allow_metadata_address(bool allows) {
  constexpr const char* kVariable = "AWS_EC2_METADATA_DISABLED";
  static const std::string original = getenv(kVariable) != nullptr ? getenv(kVariable) : "false";
  const std::string wanted = allows ? original : "true";
  if (getenv(kVariable) == nullptr || wanted != getenv(kVariable)) setenv(kVariable, wanted.c_str(), 1);
}

// Threads may still be in the library when the process ends, so its static objects must not be destroyed. The handler
// is registered last, and so runs first.
void skip_destructors_at_exit() {
  const auto register_handler = [](int /*code*/, Datum /*unused*/) {
    on_exit(
        [](int code, void* /*unused*/) {
          fflush(nullptr);
          _exit(code);
        },
        nullptr);
  };
  static bool is_registered = false;
  if (!std::exchange(is_registered, true)) pg_call([&] { on_proc_exit(register_handler, 0); });
}

#ifdef ARROW_S3

constexpr int kAttempts = 4;
constexpr double kConnectSeconds = 10;
constexpr double kStallSeconds = 60;

class Retries final : public arrow::fs::S3RetryStrategy {
 public:
  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    return error.should_retry && retries + 1 < kAttempts && (own_given_up == nullptr || !*own_given_up);
  }
  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/, int64_t retries) override {
    constexpr int64_t kFirstMilliseconds = 25;
    return kFirstMilliseconds << retries;
  }
};

arrow::Result<std::shared_ptr<arrow::fs::FileSystem>> make_client(const StoreSettings& settings) {
  using arrow::fs::S3Options;
  if (!arrow::fs::IsS3Initialized())
    ARROW_RETURN_NOT_OK(arrow::fs::InitializeS3({.log_level = arrow::fs::S3LogLevel::Off}));
  S3Options options =
      !settings.access_key_id.empty()
          ? S3Options::FromAccessKey(settings.access_key_id, settings.secret_access_key, settings.session_token)
      : settings.uses_machine_credentials ? S3Options::Defaults()
                                          : S3Options::Anonymous();
  options.region = settings.region;
  const size_t scheme_end = settings.endpoint.find("://");
  if (scheme_end != std::string::npos) options.scheme = settings.endpoint.substr(0, scheme_end);
  options.endpoint_override = settings.endpoint.substr(scheme_end == std::string::npos ? 0 : scheme_end + 3);
  options.connect_timeout = kConnectSeconds;
  options.request_timeout = kStallSeconds;
  options.retry_strategy = std::make_shared<Retries>();
  options.background_writes = false;
  options.allow_delayed_open = true;
  return arrow::fs::S3FileSystem::Make(options);
}

#else  // As in Debian.

arrow::Result<std::shared_ptr<arrow::fs::FileSystem>> make_client(const StoreSettings& /*settings*/) {
  return arrow::Status::NotImplemented("This server's libarrow was built without S3");
}

#endif

}  // namespace

std::shared_ptr<Connection> Connection::to(const StoreSettings& settings) {
  static std::shared_ptr<Connection> last;
  skip_destructors_at_exit();
  allow_metadata_address(settings.uses_machine_credentials && settings.access_key_id.empty());
  if (last != nullptr && last->settings_ == settings) return last;
  auto connection = std::make_shared<Connection>();
  connection->settings_ = settings;
  connection->client_ =
      connection->check(run_request([settings] { return make_client(settings); }), "set up a client for", "s3://");
  return last = connection;
}

// A bucket's name becomes part of a host's.
std::string Connection::key_of(const std::string& path) {
  std::string key = path.substr(std::strlen("s3://"));
  const std::string bucket = key.substr(0, key.find('/'));
  const auto is_allowed = [](unsigned char letter) {
    return letter < 0x80 && (isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_');
  };
  if (bucket.empty() || !std::ranges::all_of(bucket, is_allowed))
    throw Error{.code = ERRCODE_INVALID_NAME,
                .message = "a path in an object store must begin with s3:// and the name of a bucket"};
  if (key.ends_with('/')) key.pop_back();
  return key;
}

// A store may repeat in its answer what it was sent.
void Connection::check(const arrow::Status& status, const char* action, const std::string& path) const {
  if (status.ok()) return;
  std::string text = status.message();
  for (const std::string& secret : {settings_.session_token, settings_.secret_access_key, settings_.access_key_id}) {
    constexpr std::string_view kHidden = "***";
    for (size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos; at += kHidden.size())
      text.replace(at, secret.size(), kHidden);
  }
  const auto says = [&](const char* words) { return status.message().find(words) != std::string::npos; };
  const bool is_denied = says("ACCESS_DENIED") || says("INVALID_ACCESS_KEY_ID") || says("SIGNATURE_DOES_NOT_MATCH");
  const bool is_missing = says("NO_SUCH_") || says("does not exist") || says("RESOURCE_NOT_FOUND");
  throw Error{.code = is_denied                   ? ERRCODE_INSUFFICIENT_PRIVILEGE
                      : status.IsNotImplemented() ? ERRCODE_FEATURE_NOT_SUPPORTED
                      : is_missing                ? ERRCODE_UNDEFINED_FILE
                                                  : ERRCODE_IO_ERROR,
              .message = std::string("could not ") + action + " \"" + printable(path) + '"',
              .detail = sentence(arrow::Status::IOError(text))};
}

}  // namespace colonnade::interchange
