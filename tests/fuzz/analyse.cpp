#include "fuzz/analyse.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cli/pipeline.h"
#include "correlate/time_budget.h"
#include "fuzz/fuzz.h"
#include "output/call_lines.h"
#include "output/flame_output.h"
#include "output/html_output.h"
#include "output/perfetto.h"
#include "output/report_json.h"
#include "output/summary.h"
#include "report/report_builder.h"

namespace rpcscope::fuzz {
namespace {

class CheckedResults : public ResultSink {
  public:
    CheckedResults() {
        const Destination nowhere = Destination::find("/dev/null");
        outputs_.push_back(std::make_unique<CallLines>(nowhere));
        outputs_.push_back(std::make_unique<FlameOutput>(nowhere, FlameOutput::Format::folded));
        outputs_.push_back(std::make_unique<FlameOutput>(nowhere, FlameOutput::Format::svg));
        outputs_.push_back(std::make_unique<HtmlOutput>(nowhere));
        outputs_.push_back(std::make_unique<PerfettoOutput>(nowhere));
    }

    void start(const TraceStarted& started) {
        for (const auto& output : outputs_) output->start(started);
    }

    void on_call(const Call& call) override {
        for (const Phase phase : all_phases)
            require(call.phases[phase] >= Duration{}, "no phase is negative");
        builder_.on_call(call);
        for (const auto& output : outputs_) output->on_call(call);
    }

    void on_lock_wait(const LockWait& wait) override {
        require(wait.wait.duration >= Duration{}, "no lock wait is negative");
        builder_.on_lock_wait(wait);
    }

    void on_incident(const Incident& incident) override { builder_.on_incident(incident); }
    void on_sample(const CpuSample& sample) override { builder_.on_sample(sample); }

    void finish(const TraceFacts& facts) {
        const Report report = builder_.build(facts);
        const Figures& totals = report.totals;
        require(totals.calls == totals.answered + totals.aborted + totals.unanswered + totals.open,
                "each call has one outcome");
        require_printable(report_json(report));
        require_printable(text_summary(report, {}));
        for (const auto& output : outputs_) output->finish(report);
    }

  private:
    ReportBuilder builder_;
    std::vector<std::unique_ptr<Output>> outputs_;
};

}  // namespace

InputStream input_of(std::string_view contents) {
    static const int file = memfd_create("input", MFD_CLOEXEC);
    require(
        ftruncate(file, 0) == 0 && pwrite(file, contents.data(), contents.size(), 0) == std::ssize(contents),
        "the input can be stored");
    return InputStream("/proc/self/fd/" + std::to_string(file));
}

void analyse(const std::function<void(EventSink&)>& read) {
    CheckedResults results;
    TimeBudget budget(results);
    Pipeline pipeline(budget, [&](const TraceStarted& started) { results.start(started); });
    TraceFacts facts;
    try {
        read(pipeline);
        facts = pipeline.finish();
        budget.settle(facts);
    } catch (const Failure&) {
        return;
    }
    results.finish(facts);
}

// The fuzzer would spend most of its time tracing this loop's comparisons.
__attribute__((no_sanitize("coverage"))) void require_printable(std::string_view text) {
    bool printable = true;
    for (const unsigned char byte : text) printable &= byte >= ' ' || byte == '\n';
    require(printable, "an output has no control character");
}

}  // namespace rpcscope::fuzz
