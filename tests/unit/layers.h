#pragma once

// A test uses the names of every layer that it includes without their namespaces.
namespace rpcscope {

namespace protocol {}
namespace symbols {}
namespace source {}
namespace correlate {}
namespace report {}
namespace output {}
namespace session {}
namespace serve {}
namespace check {}
namespace cli {}

using namespace protocol;
using namespace symbols;
using namespace source;
using namespace correlate;
using namespace report;
using namespace output;
using namespace session;
using namespace serve;
using namespace check;
using namespace cli;

}  // namespace rpcscope
