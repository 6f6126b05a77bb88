#pragma once

#include <string>

#include "serve/settings.h"
#include "symbols/open_file.h"

namespace rpcscope {

struct Listener {
    OpenFile socket;      ///< It does not block.
    std::string address;  ///< As it was bound: "127.0.0.1:9749", "[::1]:9749".
};

/// Throws Failure.
Listener listen_on(const ListenAddress& address);

}  // namespace rpcscope
