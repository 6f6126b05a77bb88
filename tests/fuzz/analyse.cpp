#include "fuzz/analyse.h"

#include <sys/mman.h>
#include <unistd.h>

#include "correlate/correlator.h"
#include "correlate/time_budget.h"
#include "fuzz/fuzz.h"
#include "output/flame/flame_output.h"
#include "output/html/html_output.h"
#include "output/json/call_lines.h"
#include "output/json/perfetto.h"
#include "output/json/report_json.h"
#include "output/text/summary.h"
#include "report/aggregate/aggregate.h"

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

    void on_start(const TraceStarted& started) override {
        for (const auto& output : outputs_) output->start(started);
    }

    void on_call(const Call& call) override {
        for (const Phase phase : all_phases)
            require(call.phases[phase] >= Duration{}, "no phase is negative");
        aggregate_.on_call(call);
        for (const auto& output : outputs_) output->on_call(call);
    }

    void on_lock_wait(const LockWait& wait) override {
        require(wait.wait.duration >= Duration{}, "no lock wait is negative");
        aggregate_.on_lock_wait(wait);
    }

    void on_retransmission(const Retransmission& retransmission) override {
        aggregate_.on_retransmission(retransmission);
    }
    void on_notice(const Notice& notice) override { aggregate_.on_notice(notice); }
    void on_sample(const CpuSample& sample) override { aggregate_.on_sample(sample); }

    void finish(const TraceFacts& facts) {
        const Report report = aggregate_.build(facts);
        const Figures& totals = report.totals;
        require(totals.calls == totals.answered + totals.aborted + totals.unanswered + totals.open,
                "each call has one outcome");
        require_printable(report_json(report));
        require_printable(text_summary(report, {}));
        for (const auto& output : outputs_) output->finish(report);
    }

  private:
    Aggregate aggregate_;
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
    Correlator correlator(budget);
    TraceFacts facts;
    try {
        read(correlator);
        facts = correlator.finish();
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
