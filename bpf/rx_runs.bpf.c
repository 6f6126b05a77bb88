// Sums the middle of a healthy Rx transfer: DATA that follows on, and ACKs that only say how far it has got.
// A resend, a gap, a silence, another call's packet and a call's ends all keep their own records, and so do
// the packets just after them. Workers' packets are never summed, since they divide a call's time.
#include "transfer.h"

#define RX_TYPE_ACK 2
#define RX_FLAG_LAST 4
#define RX_FLAG_JUMBO 32
#define RX_ACK_REQUESTED 1
#define RX_ACK_DELAY 8
#define RX_ACK_IDLE 9
#define RX_SEQUENCE_OFFSET 12
#define RX_SERIAL_OFFSET 16
#define RX_ACK_REASON_OFFSET (RX_HEADER_BYTES + 16)
#define MOST_PLAIN_ACKS 32
#define LONGEST_PLAIN_ACK_BYTES 128

#define CALM_PACKETS 64
// Far less than a record lies in a journal before the tracer fetches it.
#define LONGEST_RUN_NS 1000000
#define SHORTEST_SILENCE_NS 5000000

static __always_inline bool is_plain_ack(const struct message_record* packet) {
    const __u8* body = packet->head + RX_ACK_REASON_OFFSET;
    const __u32 count = body[1];
    if ((body[0] != RX_ACK_REQUESTED && body[0] != RX_ACK_DELAY && body[0] != RX_ACK_IDLE) ||
        count > MOST_PLAIN_ACKS || packet->head_length < RX_ACK_REASON_OFFSET + 2 + count)
        return false;
    __u8 all_received = 1;
    for (__u32 index = 0; index < MOST_PLAIN_ACKS && index < count; ++index) all_received &= body[2 + index];
    return all_received;
}

// Returns how many packets of this call in a row have been regular.
__noinline int follow_rx_run(void) {
    const struct transfer* transfer = current_transfer();
    if (!transfer) return 0;
    const __u32 slot = transfer->journal;
    struct journal* journal = bpf_map_lookup_elem(&journals, &slot);
    if (!journal) return 0;
    struct rx_run* run = &journal->run;
    const struct message_record* packet = &transfer->record;
    const __u32* call = (const __u32*)packet->head;
    const bool follows_on =
        ((call[0] ^ run->call[0]) | (call[1] ^ run->call[1]) | (call[2] ^ run->call[2])) == 0 &&
        transfer->returned_at - run->latest_at < SHORTEST_SILENCE_NS;
    __builtin_memcpy(run->call, call, sizeof run->call);
    run->latest_at = transfer->returned_at;

    bool is_regular = false;
    if (packet->head[RX_TYPE_OFFSET] == RX_TYPE_DATA) {
        const __u32 sequence = big_endian_word(packet->head + RX_SEQUENCE_OFFSET);
        is_regular = sequence > run->highest_sequence && !(packet->head[RX_TYPE_OFFSET + 1] & RX_FLAG_LAST);
        run->highest_sequence = sequence;
    } else if (follows_on && packet->head[RX_TYPE_OFFSET] == RX_TYPE_ACK) {
        is_regular = is_plain_ack(packet);
    }
    run->calm_packets = follows_on && is_regular ? smaller(run->calm_packets + 1, CALM_PACKETS) : 0;
    return (int)run->calm_packets;
}

static __always_inline __u32 distance(const struct message_record* from, const struct message_record* to,
                                      __u32 offset) {
    return big_endian_word(to->head + offset) - big_endian_word(from->head + offset);
}

static __always_inline bool absorb(struct message_record* earlier, const struct message_record* packet,
                                   __u64 now) {
    const __u32 summed = earlier->summed_packets + 1;
    // A probe that interrupts this one can put another record where the packet's was expected.
    if (earlier->header.kind != RECORD_RX_DATAGRAM) return false;
    // The first packet's return stays in `first_returned`. The clock is read anew, with the journal in use.
    if (summed >= MOST_PACKETS_IN_RUN || bpf_ktime_get_ns() - earlier->first_returned >= LONGEST_RUN_NS ||
        earlier->socket != packet->socket || earlier->head[RX_TYPE_OFFSET] != packet->head[RX_TYPE_OFFSET] ||
        earlier->addresses.peer_port != packet->addresses.peer_port)
        return false;
    if (packet->head[RX_TYPE_OFFSET] == RX_TYPE_DATA) {
        const bool is_jumbogram =
            (earlier->head[RX_TYPE_OFFSET + 1] | packet->head[RX_TYPE_OFFSET + 1]) & RX_FLAG_JUMBO;
        if (is_jumbogram || earlier->bytes != packet->bytes ||
            distance(earlier, packet, RX_SERIAL_OFFSET) != summed ||
            distance(earlier, packet, RX_SEQUENCE_OFFSET) != summed)
            return false;
        // A send is placed at its entry and a read at its return, so either stays where its first packet is.
        if (packet->flags & MESSAGE_OUTBOUND) earlier->header.time = now;
    } else {
        __u64 length = packet->head_length;
        HIDE_FROM_OPTIMISER(length);
        const __u64 room = earlier->header.size - __builtin_offsetof(struct message_record, head);
        if (length > LONGEST_PLAIN_ACK_BYTES || length > room ||
            distance(earlier, packet, RX_SERIAL_OFFSET) != 1)
            return false;
        bpf_probe_read_kernel(earlier->head, length, packet->head);
        earlier->head_length = length;
        earlier->bytes = packet->bytes;
        earlier->flags = packet->flags;
        earlier->last_entered = packet->last_entered;
        earlier->header.time = now;
    }
    earlier->summed_packets = summed;
    return true;
}

__noinline int sum_rx_packet(void) {
    const bool is_calm = follow_rx_run() >= CALM_PACKETS;
    struct transfer* transfer = current_transfer();
    if (!transfer || is_window_closed()) return 0;
    const __u32 slot = transfer->journal;
    struct journal* journal = bpf_map_lookup_elem(&journals, &slot);
    if (!journal || journal->is_in_use) return 0;
    struct rx_run* run = &journal->run;
    __u32* entry = transfer->record.flags & MESSAGE_OUTBOUND ? &run->entries[1] : &run->entries[0];
    if (is_calm && *entry != 0 && run->generation == journal->generation) {
        __u64 offset = *entry - 1;
        HIDE_FROM_OPTIMISER(offset);
        *(volatile __u32*)&journal->is_in_use = 1;
        const bool is_absorbed =
            offset <= JOURNAL_FULL_BYTES && absorb((struct message_record*)(journal->records + offset),
                                                   &transfer->record, transfer->returned_at);
        *(volatile __u32*)&journal->is_in_use = 0;
        if (is_absorbed) return 1;
    }
    if (journal->length > JOURNAL_FULL_BYTES) flush_journal(slot, transfer->returned_at);
    if (!is_calm || run->generation != journal->generation) run->entries[0] = run->entries[1] = 0;
    run->generation = journal->generation;
    if (is_calm) *entry = journal->length + 1;
    return 0;
}
