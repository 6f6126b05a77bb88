#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "base/bounded_cache.h"
#include "bpf/records.h"
#include "events/tasks.h"
#include "source/live/known_tops.h"
#include "source/live/shared_places.h"
#include "source/live/wait_kinds.h"
#include "symbols/symbolizer.h"

namespace rpcscope::source {

/// Turns copied registers and stack memory into named stacks, and a blocked thread's state into its wait.
class StackDecoder {
  public:
    StackDecoder(symbols::Symbolizer& symbolizer, SharedPlaces::Describe describe)
        : symbolizer_(symbolizer), places_(std::move(describe)) {}

    /// After an exec or an exit.
    void forget_process(std::uint32_t pid);

    /// A lock records its owner by the id that the thread has in its own pid namespace.
    void add_thread(std::uint32_t pid, std::uint32_t tid, std::uint32_t inner_tid);
    void remove_thread(std::uint32_t pid, std::uint32_t inner_tid);

    /// Of `record.stack`, only `record.stack_length` bytes are read.
    StackRef stack_of(const stack_record& record) { return site_of(record).stack; }
    /// The same for a record that always holds a whole copy, from a place that is unlikely to come again.
    StackRef whole_stack_of(const stack_record& record) {
        return stack_in(record, {record.stack, record.stack_length});
    }
    /// The same, with `memory` in place of the record's copy.
    StackRef stack_in(const stack_record& record, std::span<const std::uint8_t> memory);
    ThreadBlocked blocked(const stack_record& record);

    /// These two are for a record that has a `site`. The kind is empty if only blocked() can tell it.
    [[nodiscard]] std::optional<WaitKind> kind_of(const stack_record& record) const;
    /// Its wait lay between two calls. True once so many have that the correlator knows the place for idle.
    bool note_wait_between_calls(const stack_record& record);

  private:
    struct Site {
        StackRef stack;
        std::uint64_t place = 0;
        FutexCaller caller = FutexCaller::unknown;
        bool from_whole_copy = false;
        bool ambiguous = false;  ///< Different whole stacks have had this top and depth.
    };

    /// One that the probes know.
    struct SharedSite {
        Site site;
        std::uint32_t waits_between_calls = 0;
    };

    Site site_of(const stack_record& record);
    Site name_site(std::uint32_t pid, bool from_whole_copy);
    std::uint64_t condition_offset(const stack_record& record);
    void describe_futex(const stack_record& record, FutexCaller caller, ThreadBlocked& blocked);
    [[nodiscard]] std::uint32_t thread_known_as(std::uint32_t pid, std::uint32_t inner_tid) const;

    symbols::Symbolizer& symbolizer_;
    symbols::Backtrace backtrace_;
    KnownTops tops_;
    SharedPlaces places_;
    absl::flat_hash_map<std::uint64_t, SharedSite> shared_sites_;
    /// By the top frames and the depth, which is all that most records hold.
    BoundedCache<std::uint64_t, Site> sites_{14 * 1024};
    absl::flat_hash_map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> tids_;
    absl::flat_hash_map<std::uint32_t, std::uint64_t> condition_offsets_;  ///< By process.
};

}  // namespace rpcscope::source
