#include "source/live/stall_watch.h"

#include <algorithm>

#include "source/live/clock.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_sleep = 90ms;
// Unlike a wait, these show only inside a window, so that must open while most of a second is still to come.
constexpr Duration shortest_standstill = 250ms;
constexpr Duration shortest_proof_of_spinning = 40ms;
// A thread keeps running if it gets one part in this many of a processor.
constexpr int least_share_of_runner = 4;
// Each costs a read of its stack, and the others are told of at the next look.
constexpr std::size_t most_sleepers_at_once = 64;

}  // namespace

std::vector<StallWatch::News> StallWatch::take(const Look& look) {
    const Time now = look.time;
    std::vector<News> news;
    std::vector<Sleeper> sleepers;
    latest_stall_.reset();
    const auto earlier_threads = std::exchange(threads_, {});
    threads_.reserve(look.threads.size());
    for (const ThreadClock& clock : look.threads) {
        const auto earlier = earlier_threads.find(clock.tid);
        Watched& thread = threads_[clock.tid] =
            earlier != earlier_threads.end() ? earlier->second : Watched{clock, now, false, now};
        const ThreadClock before = std::exchange(thread.clock, clock);
        if (before != clock) {
            thread.asleep_since = now;
            if (std::exchange(thread.is_told, false)) {
                news.emplace_back(ThreadResumed{.time = now,
                                                .pid = clock.pid,
                                                .tid = clock.tid,
                                                .woken_at = looked_at_,
                                                .switch_missed = true,
                                                .is_watched = true});
            }
        } else if (!thread.is_told && now - thread.asleep_since >= shortest_sleep) {
            sleepers.push_back({now, thread.asleep_since, clock});
        }
        // A short interval can hold no tick of the scheduler's clock, and says nothing.
        if (now - looked_at_ < shortest_proof_of_spinning) continue;
        if (least_share_of_runner * (clock.ran - before.ran) >= now - looked_at_) {
            follow_runner(thread, look);
        } else {
            thread.running_since = now;
            thread.transfers.reset();
        }
    }
    // The newest first: those that have slept for longer are most likely a pool's spare threads.
    std::ranges::sort(sleepers, std::greater(), &Sleeper::since);
    sleepers.resize(std::min(sleepers.size(), most_sleepers_at_once));
    for (const Sleeper& sleeper : sleepers) {
        threads_[sleeper.clock.tid].is_told = true;
        news.emplace_back(sleeper);
    }
    for (const segment_record& input : look.neglected_input)
        note_standstill(probe_time(input.header.time), now);
    looked_at_ = now;
    return news;
}

void StallWatch::rest() {
    absl::erase_if(threads_, [](const auto& entry) { return !entry.second.is_told; });
    latest_stall_.reset();
}

// Between windows a busy worker looks like one that spins, so only a window can tell them apart.
void StallWatch::follow_runner(Watched& thread, const Look& look) {
    const std::uint32_t transfers = look.transfers_of(thread.clock.tid);
    const std::optional<std::uint32_t> earlier = std::exchange(thread.transfers, transfers);
    if (earlier && *earlier != transfers) {
        thread.is_busy = true;
        thread.running_since = look.time;
    } else if (earlier && look.was_traced) {
        thread.is_busy = false;
    }
    if (!thread.is_busy) note_standstill(thread.running_since, look.time);
}

void StallWatch::note_standstill(Time since, Time now) {
    if (now - since >= shortest_standstill) latest_stall_ = std::max(latest_stall_.value_or(since), since);
}

}  // namespace rpcscope::source
