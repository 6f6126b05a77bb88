#include "source/live/journal_sweep.h"

#include <algorithm>

namespace rpcscope::source {

// Taking only what was there a visit ago needs no barrier in the probes, which Linux 5.10 does not offer.
void JournalSweep::visit(std::uint32_t slot, const journal& live, RecordBytes& records) {
    Slot& state = slots_.at(slot);
    const Position earlier = state.seen;
    state.seen.generation = __atomic_load_n(&live.generation, __ATOMIC_ACQUIRE);
    state.seen.length =
        std::min<std::uint32_t>(__atomic_load_n(&live.length, __ATOMIC_ACQUIRE), sizeof live.records);
    const std::uint32_t from = state.taken_of(earlier.generation);
    if (state.seen.generation != earlier.generation || earlier.length <= from) return;
    // A probe that was held up may still be adding a packet to one of those records.
    if (__atomic_load_n(&live.is_in_use, __ATOMIC_ACQUIRE) != 0) return;

    const std::size_t size_before = records.size();
    records.insert(records.end(), live.records + from, live.records + earlier.length);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (__atomic_load_n(&live.generation, __ATOMIC_RELAXED) == earlier.generation) {
        state.taken = earlier;
    } else {
        records.resize(size_before);
    }
}

void JournalSweep::unpack(const journal& sent, RecordBytes& records) const {
    const std::uint32_t length = sent.header.size - offsetof(journal, records);
    const std::uint32_t from = std::min(slots_.at(sent.slot).taken_of(sent.generation), length);
    records.insert(records.end(), sent.records + from, sent.records + length);
}

}  // namespace rpcscope::source
