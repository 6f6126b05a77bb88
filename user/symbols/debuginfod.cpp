#include "symbols/debuginfod.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "base/failure.h"

namespace rpcscope::symbols {
namespace {

// From <elfutils/debuginfod.h>, which the build then does not need.
struct Client;
using Begin = Client*();
using End = void(Client*);
using FindDebugInfo = int(Client*, const unsigned char* build_id, int length, char** path);

/// Loaded on demand: it brings an HTTP and TLS stack that a tracer running as root should not carry unasked.
template <typename Function>
Function* library_function(const char* name) {
    static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace

[[gnu::weak]] bool can_load_libraries() {
    return true;
}

void require_debuginfod() {
    if (!can_load_libraries())
        throw Failure("--debuginfod needs libdebuginfod.so.1, and the self-contained build loads no library",
                      "install the server's -debuginfo or -dbgsym packages, or use --debug-dir DIR");
    if (library_function<Begin>("debuginfod_begin") == nullptr)
        throw Failure("--debuginfod needs libdebuginfod.so.1, which is not installed",
                      "on Debian: apt install libdebuginfod1");
    const char* servers = std::getenv("DEBUGINFOD_URLS");
    if (servers == nullptr || *servers == '\0')
        throw Failure("--debuginfod has no server to ask: DEBUGINFOD_URLS is not set",
                      "sudo drops it unless you pass --preserve-env=DEBUGINFOD_URLS");
}

std::optional<OpenFile> download_debug_file(const std::string& build_id) {
    auto* begin = library_function<Begin>("debuginfod_begin");
    auto* end = library_function<End>("debuginfod_end");
    auto* find = library_function<FindDebugInfo>("debuginfod_find_debuginfo");
    if (begin == nullptr || end == nullptr || find == nullptr) return std::nullopt;

    const std::unique_ptr<Client, End*> client(begin(), end);
    if (!client) return std::nullopt;
    // A length of 0 means that the id is hexadecimal text.
    const int descriptor =
        find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr);
    if (descriptor < 0) return std::nullopt;
    return OpenFile(descriptor);
}

}  // namespace rpcscope::symbols
