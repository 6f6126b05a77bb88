#include "fuzz/analyse.h"

#include <cstdio>
#include <cstdlib>

#include "base/hash.h"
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

class IgnoredEvents : public EventSink {
  public:
    void on_event(const Event& /*event*/) override {}
};

class CheckedCalls : public ResultSink {
  public:
    void on_call(const Call& call) override {
        for (const Phase phase : all_phases)
            require(call.phases[phase] >= Duration{}, "no phase is negative");
    }
    void on_lock_wait(const LockWait& wait) override {
        require(wait.wait.duration >= Duration{}, "no lock wait is negative");
    }
    virtual void finish(const TraceFacts& /*facts*/) {}
};

class CheckedResults : public CheckedCalls {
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
        CheckedCalls::on_call(call);
        aggregate_.on_call(call);
        for (const auto& output : outputs_) output->on_call(call);
    }

    void on_lock_wait(const LockWait& wait) override {
        CheckedCalls::on_lock_wait(wait);
        aggregate_.on_lock_wait(wait);
    }

    void on_retransmission(const Retransmission& retransmission) override {
        aggregate_.on_retransmission(retransmission);
    }
    void on_notice(const Notice& notice) override { aggregate_.on_notice(notice); }
    void on_sample(const CpuSample& sample) override { aggregate_.on_sample(sample); }

    void finish(const TraceFacts& facts) override {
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

void correlate_into(CheckedCalls& results, const std::function<void(EventSink&)>& read) {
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

}  // namespace

// glibc lets a program replace stdin, which spares the system calls of a file.
InputStream input_of(std::string_view contents) {
    static std::string stored;
    (void)std::fclose(stdin);
    stored = contents;
    stdin = fmemopen(stored.data(), stored.size(), "r");
    require(stdin != nullptr, "the input can be stored");
    return InputStream("-");
}

Stage last_stage_of(std::string_view input) {
    static const bool always = std::getenv("RPCSCOPE_FUZZ_EVERY_STAGE") != nullptr;
    const std::uint64_t lot = hash_bytes(std::as_bytes(std::span(input)));
    if (always || lot % 1024 == 0) return Stage::outputs;
    return lot % 16 == 0 ? Stage::correlator : Stage::reader;
}

void analyse(Stage last, const std::function<void(EventSink&)>& read) {
    if (last != Stage::reader) {
        const auto results =
            last == Stage::outputs ? std::make_unique<CheckedResults>() : std::make_unique<CheckedCalls>();
        return correlate_into(*results, read);
    }
    try {
        IgnoredEvents nowhere;
        read(nowhere);
    } catch (const Failure&) {
        return;
    }
}

// The fuzzer would spend most of its time tracing this loop's comparisons.
__attribute__((no_sanitize("coverage"))) void require_printable(std::string_view text) {
    bool printable = true;
    for (const unsigned char byte : text) printable &= byte >= ' ' || byte == '\n';
    require(printable, "an output has no control character");
}

}  // namespace rpcscope::fuzz
