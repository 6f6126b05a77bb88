#include <fmt/core.h>

#include <sstream>

#include "base/units.h"
#include "check/check_formats.h"
#include "output/text/text_page.h"

namespace rpcscope::check {
namespace {

std::string_view mark_of(CheckStatus status) {
    if (status == CheckStatus::failure) return "FAILURE";
    return status == CheckStatus::warning ? "WARNING" : name_of(status);
}

std::string label(std::string_view mark, std::string_view id) {
    return fmt::format("{:<9}{:<14}", mark, id);
}

void add_checks(output::TextPage& page, const std::string& heading, const std::vector<Check>& checks) {
    page.heading(heading);
    for (const Check& check : checks) {
        // The verifier's log has several lines.
        std::istringstream lines(check.summary);
        std::string start = label(mark_of(check.status), check.id);
        for (std::string line; std::getline(lines, line); start = label("", "")) page.paragraph(line, start);
        if (!check.fix.empty()) page.paragraph("fix: " + check.fix, label("", ""));
    }
    page.gap();
}

std::string conclusion(const Examination& examination) {
    if (!examination.can_trace()) {
        return fmt::format("Tracing will not work: {}.",
                           counted(examination.count(CheckStatus::failure), "failure"));
    }
    const std::size_t warnings = examination.count(CheckStatus::warning);
    return warnings == 0 ? "Tracing will work."
                         : fmt::format("Tracing will work, with {}.", counted(warnings, "warning"));
}

}  // namespace

std::string check_text(const Examination& examination, const output::Terminal& terminal) {
    output::TextPage page(terminal);
    add_checks(page, "This machine", examination.checks);
    for (const auto& [facts, checks] : examination.targets) {
        add_checks(page, fmt::format("{} ({})", facts.process.name, facts.process.pid), checks);
    }
    page.heading(conclusion(examination));
    return page.text();
}

}  // namespace rpcscope::check
