#include "session/analysis.h"

#include <algorithm>

#include "output/text/warning.h"
#include "report/warnings.h"

namespace rpcscope::session {

void Analysis::write_in_background(const output::Controls& user) {
    for (const auto& output : outputs_.files) output->write_in_background(user);
    if (outputs_.intervals) outputs_.intervals->write_in_background(user);
}

bool Analysis::has_working_output() const {
    if (outputs_.intervals && !outputs_.intervals->has_failed()) return true;
    return !outputs_.has_only_text && !std::ranges::all_of(outputs_.files, &output::Output::has_failed);
}

void Analysis::on_start(const TraceStarted& started) {
    for (const auto& output : outputs_.files) output->start(started);
}

void Analysis::put_in_place() {
    if (outputs_.intervals) outputs_.intervals->put_in_place();
}

void Analysis::on_call(const correlate::Call& call) {
    aggregate_.on_call(call);
    if (outputs_.intervals) outputs_.intervals->on_call(call);
    if (!filter_.matches(call)) return;
    if (call.outcome != correlate::Outcome::replayed) ++calls_;
    if (!filter_.is_slow_enough(call)) return;
    for (const auto& output : outputs_.files) output->on_call(call);
}

void Analysis::on_lock_wait(const correlate::LockWait& wait) {
    aggregate_.on_lock_wait(wait);
    if (outputs_.intervals) outputs_.intervals->on_lock_wait(wait);
}

void Analysis::on_retransmission(const correlate::Retransmission& retransmission) {
    aggregate_.on_retransmission(retransmission);
    if (outputs_.intervals) outputs_.intervals->on_retransmission(retransmission);
}

void Analysis::on_sample(const correlate::CpuSample& sample) {
    aggregate_.on_sample(sample);
    if (outputs_.intervals) outputs_.intervals->on_sample(sample);
}

void Analysis::on_notice(const correlate::Notice& notice) {
    aggregate_.on_notice(notice);
    if (outputs_.intervals) outputs_.intervals->on_notice(notice);
}

void Analysis::flush() {
    for (const auto& output : outputs_.files) output->flush();
    if (outputs_.intervals) outputs_.intervals->flush();
}

void Analysis::end_interval(const correlate::Snapshot& snapshot) {
    if (outputs_.intervals) outputs_.intervals->end_interval(snapshot);
}

void Analysis::finish(const correlate::TraceFacts& facts) {
    const report::Report report = aggregate_.build(facts);
    // The summary has it too.
    if (const auto warning = filter_warning(report); warning && !outputs_.has_summary)
        output::warn_without_waiting(*warning);
    Failures failures;
    // Those that another program reads are last, so that it cannot delay the files.
    for (const bool has_reader : {false, true}) {
        if (outputs_.intervals && outputs_.intervals->has_reader() == has_reader)
            failures.attempt([&] { outputs_.intervals->finish(facts); });
        for (const auto& output : outputs_.files) {
            if (output->has_reader() == has_reader) failures.attempt([&] { output->finish(report); });
        }
    }
    failures.throw_if_any();
}

}  // namespace rpcscope::session
