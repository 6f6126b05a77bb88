#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

// Any user can give a process a followed name. These are the rules for which are traced: see docs/trust.md.
namespace rpcscope::source {

/// From the first served to the last.
enum class Standing : std::uint8_t {
    root,
    trusted,  ///< A system account's, a chosen user's, or in a container that root started.
    guest,
};

/// A process that has a followed name.
struct Candidate {
    std::uint32_t pid = 0;
    std::uint32_t uid = 0;
    std::size_t threads = 1;
    Standing standing = Standing::root;
    bool is_traced = false;
};

enum class Refusal : std::uint8_t { is_guest, over_share, no_room };

struct Admission {
    std::vector<Candidate> admitted;
    std::vector<std::pair<Candidate, Refusal>> passed_over;
};

/// As many as the probes' table holds.
inline constexpr std::size_t most_targets = 1024;

/// Those that have one of the names now. It reads nothing that a process can make the reader wait for.
std::vector<Candidate> find_candidates(std::span<const std::string> names,
                                       std::span<const std::uint32_t> trusted_uids);

/// `room` is the number of slots for all of them. `shuns_guests` says that another target is trusted.
Admission admit(std::vector<Candidate> candidates, std::size_t room, bool shuns_guests);

std::string passed_over_warning(const Candidate& process, Refusal refusal);

}  // namespace rpcscope::source
