#pragma once

#include <string>

#include "output/html/sections.h"

namespace rpcscope::output::html {

/// Draws single calls.
class Waterfalls {
  public:
    struct Options {
        Duration scale{};  ///< A call this long fills its bar.
        bool is_open = false;
        bool is_brief = false;  ///< Without steps, stacks or names from the target, so that it is small.
    };

    Waterfalls(const report::Report& report, const ShownCalls& shown)
        : report_(report), clock_(report), shown_(shown) {}

    /// A line that opens into the call's facts and steps.
    Markup draw(const correlate::Call& whole, const Options& options);
    /// The same for a call of which nothing else was kept.
    [[nodiscard]] Markup draw(const report::CallLink& call) const;
    /// One line of text, from which the page's script draws a call without its steps.
    Markup summarise(const correlate::Call& call);

  private:
    [[nodiscard]] std::string facts(const correlate::Call& call) const;
    [[nodiscard]] Fields blame(const correlate::Call& call);
    std::vector<Fields> steps(const correlate::Call& call);
    [[nodiscard]] Fields wait_fields(const report::WaitRecord& wait) const;
    [[nodiscard]] Fields holder_fields(const report::HolderRecord& holder) const;

    const report::Report& report_;
    report::TraceClock clock_;
    const ShownCalls& shown_;
    report::Describer describer_{Duration{}};
    report::CallRecord record_;  ///< Of the call being drawn.
};

}  // namespace rpcscope::output::html
