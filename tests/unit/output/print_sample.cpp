// Prints a sample in the format named by its argument: "json", "empty-json", "calls" or "summary".
#include <unistd.h>

#include <iostream>

#include "output/json/record_json.h"
#include "output/json/report_json.h"
#include "output/text/summary.h"
#include "unit/output/sample_incident.h"

// NOLINTNEXTLINE(bugprone-exception-escape): a crash fails the test that runs it.
int main(int argc, char** argv) {
    using namespace rpcscope;
    const std::string format = argc == 2 ? argv[1] : "summary";
    const Report report = format == "summary" ? samples::incident() : samples::incident("bad\xff\"\x1b");
    std::string text;
    if (format == "json") {
        text = report_json(report);
    } else if (format == "empty-json") {
        text = report_json(Aggregate().build(samples::facts()));
    } else if (format == "calls") {
        for (const CallRecord& call : report.slowest) {
            append_json(text, call);
            text += '\n';
        }
    } else {
        text = text_summary(report, Terminal::behind(STDOUT_FILENO));
    }
    std::cout << text;
}
