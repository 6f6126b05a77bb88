#pragma once

#include <string_view>

// The files in output/assets, which the build turns into strings.
namespace rpcscope::assets {

extern const std::string_view flame_css;
extern const std::string_view flame_js;
extern const std::string_view report_css;
extern const std::string_view report_js;

}  // namespace rpcscope::assets
