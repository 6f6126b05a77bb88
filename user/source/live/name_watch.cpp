#include "source/live/name_watch.h"

#include <algorithm>

#include "base/clock.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

constexpr Duration name_count_interval = 20ms;
constexpr Duration name_search_interval = 1s;
constexpr int pause_per_search_time = 20;
// So that no guest is in the way when a server that has just gone comes back.
constexpr Duration time_to_restart = 10s;
constexpr std::size_t most_refusal_warnings = 16;

}  // namespace

NameWatch::NameWatch(const Probes& probes, Targets targets)
    : probes_(probes), targets_(std::move(targets)), names_left_(probes.counter(COUNTER_NAMES_LEFT)) {
    searches_.post(find_candidates(targets_.names, targets_.trusted_uids));
}

void NameWatch::start() {
    thread_.emplace("rpcscope-search", [this] { return search_if_due(); });
}

Duration NameWatch::search_if_due() {
    const std::uint64_t count = probes_.counter(COUNTER_NAMES_LEFT);
    const bool is_routine =
        (keeps_searching_ || follows_up_) && monotonic_now() >= searched_at_ + name_search_interval;
    if ((count == names_left_ && !is_routine) || !searches_.empty()) return name_count_interval;
    // The probes count a process just before it has its name, so one more search follows.
    follows_up_ = std::exchange(names_left_, count) != count;
    const Duration before = thread_processor_time();
    searched_at_ = monotonic_now();
    searches_.post(find_candidates(targets_.names, targets_.trusted_uids));
    return std::max(name_count_interval, (thread_processor_time() - before) * pause_per_search_time);
}

NameWatch::Changes NameWatch::review(const std::vector<std::uint32_t>& traced, Time now) {
    if (thread_) thread_->check();
    std::erase_if(within_shares_,
                  [&](const auto& entry) { return !std::ranges::binary_search(traced, entry.first); });
    const auto is_trusted = [&](std::uint32_t pid) {
        const auto found = within_shares_.find(pid);
        return found == within_shares_.end() || found->second != Standing::guest;
    };
    if (std::ranges::any_of(traced, is_trusted)) shuns_guests_until_ = now + time_to_restart;
    const bool shuns_guests = now < shuns_guests_until_;

    Changes changes;
    if (std::vector<std::vector<Candidate>> searches = searches_.take_all(); !searches.empty())
        apply(std::move(searches.back()), traced, shuns_guests, changes);
    // A server does not wait for the next search, which counts these.
    for (const std::uint32_t pid : traced) {
        if (shuns_guests && !is_trusted(pid)) changes.to_drop.push_back(pid);
    }
    keeps_searching_ = keeps_searching_ || !changes.to_drop.empty();
    for (const std::uint32_t pid : changes.to_drop) within_shares_.erase(pid);
    return changes;
}

void NameWatch::apply(std::vector<Candidate> found, const std::vector<std::uint32_t>& traced,
                      bool shuns_guests, Changes& changes) {
    // The others were given by their pid, or were root's when they took the name.
    std::erase_if(found, [&](const Candidate& process) {
        return !within_shares_.contains(process.pid) &&
               (std::ranges::binary_search(traced, process.pid) || probes_.has_target(process.pid));
    });
    for (Candidate& process : found) process.is_traced = within_shares_.contains(process.pid);
    const std::size_t taken = traced.size() - within_shares_.size();
    const Admission admission =
        admit(std::move(found), most_targets - std::min(most_targets, taken), shuns_guests);

    // One that has taken another name would otherwise keep its slot, outside every share.
    std::map<std::uint32_t, Standing> earlier = std::exchange(within_shares_, {});
    for (const Candidate& process : admission.admitted) {
        if (process.standing != Standing::root) within_shares_[process.pid] = process.standing;
        if (earlier.erase(process.pid) == 0) changes.to_add.push_back(process);
    }
    for (const auto& [pid, standing] : earlier) changes.to_drop.push_back(pid);

    const std::set<std::uint32_t> counted = std::exchange(passed_over_, {});
    for (const auto& [process, refusal] : admission.passed_over) {
        passed_over_.insert(process.pid);
        if (!counted.contains(process.pid)) ++changes.passed_over;
        if (warned_.size() < most_refusal_warnings && warned_.emplace(process.uid, refusal).second)
            warnings_.push_back(passed_over_warning(process, refusal));
    }
    keeps_searching_ = !within_shares_.empty() || !passed_over_.empty();
}

}  // namespace rpcscope::source
