// An OpenAFS worker decrypts a request in place. Until the packet is used again, its opcode and arguments lie
// where recvmsg put the ciphertext. docs/encryption.md has the rules.
#include "unsealing.h"

#include "transfer.h"

#define RXKAD_SECURITY_INDEX 2
#define RXKAD_BLOCK_BYTES 8
// Before the data: a check word under `auth`, and one more word under `crypt`.
#define AUTH_HEADER_BYTES 4
#define CRYPT_HEADER_BYTES 8
// A first word below this is an opcode in the clear.
#define OPCODE_LIMIT 0x20000
#define RX_FLAG_CLIENT 1

// In struct rx_packet (rx/rx_packet.h) the decoded header lies this far before the iovecs, and the length
// just before the header's wire form. With another layout nothing verifies.
#define DECODED_HEADER_DISTANCE 36
// Of x_private in struct XDR (rx/xdr.h).
#define XDR_CALL_OFFSET 24
// The read position is among the first words of the private struct rx_call.
#define SEARCHED_CALL_WORDS 16

struct rx_header_layout {
    __u32 call[3];
    __u32 sequence;
    __u32 serial;
    __u8 type, flags, user_status, security_index;
    __u32 rest;
};

struct rx_buffer_layout {
    __u16 state;
    __u16 length;  // 0 in a free packet. It becomes the sealed length once decryption is complete.
    struct rx_header_layout header;
    __u64 blocks[2];
};

enum request_state { REQUEST_GONE, REQUEST_SEALED, REQUEST_OPEN_AT_AUTH, REQUEST_OPEN_AT_CRYPT };

// The first value of a queue, which is too large for the stack.
SHARED_MAP(empty_queue, BPF_MAP_TYPE_ARRAY, __u32, struct sealed_queue, 1);

static __always_inline bool is_rxkad_request(const struct rx_header_layout* wire) {
    return wire->type == RX_TYPE_DATA && wire->security_index == RXKAD_SECURITY_INDEX &&
           wire->sequence == bpf_htonl(1) && (wire->flags & RX_FLAG_CLIENT);
}

// The length of the data, or 0 unless the first word is rxkad's check word for this packet.
static __always_inline __u32 sealed_length(const struct rx_buffer_layout* buffer) {
    const __u32 word = bpf_ntohl((__u32)buffer->blocks[0]);
    const __u32 length = word & 0xffff;
    return word >> 16 == ((1 ^ bpf_ntohl(buffer->header.call[2])) & 0xffff) && length >= 4 ? length : 0;
}

static __always_inline bool read_buffer(struct rx_buffer_layout* buffer, __u64 wire_header) {
    const __u64 address = wire_header - __builtin_offsetof(struct rx_buffer_layout, header);
    return bpf_probe_read_user(buffer, sizeof *buffer, (const void*)address) == 0;
}

// False unless a decrypted first packet lies there.
static __always_inline bool copy_request(struct unsealed_record* record, __u64 wire_header,
                                         __u64 security_header_bytes) {
    struct rx_buffer_layout buffer;
    if (!read_buffer(&buffer, wire_header) || !is_rxkad_request(&buffer.header)) return false;
    __builtin_memset(record, 0, __builtin_offsetof(struct unsealed_record, wire_header));
    __builtin_memcpy(record->wire_header, &buffer.header, RX_HEADER_BYTES);
    record->length = sealed_length(&buffer);
    const __u64 data = wire_header + RX_HEADER_BYTES + security_header_bytes;
    return record->length != 0 &&
           bpf_probe_read_user(record->request, sizeof record->request, (const void*)data) == 0;
}

// Not by way of the journal, whose flush would add to the switch probe's stack.
static __always_inline void emit_unsealed(struct unsealed_record* record, __u64 now) {
    const __u32 global_tid = bpf_get_current_pid_tgid();
    const struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (!thread) return;
    record->header.pid = thread->pid;
    record->header.tid = thread->tid;
    emit(&record->header, sizeof *record, RECORD_RX_UNSEALED, now);
}

__noinline int note_sealed_request(void) {
    const struct transfer* transfer = current_transfer();
    if (!transfer || !transfer->first_iovec) return 0;
    const struct message_record* packet = &transfer->record;
    const struct rx_header_layout* header = (const struct rx_header_layout*)packet->head;
    if (packet->head_length < RX_HEADER_BYTES + RXKAD_BLOCK_BYTES || !is_rxkad_request(header) ||
        big_endian_word(packet->head + RX_HEADER_BYTES) < OPCODE_LIMIT || is_window_closed())
        return 0;
    const __u32 pid = packet->header.pid;
    if (bpf_map_lookup_elem(&dispatchers, &pid)) return 0;
    shared.sealed_request_at = transfer->returned_at;

    struct sealed_queue* queue = bpf_map_lookup_elem(&sealed_queues, &pid);
    if (!queue) {
        const __u32 zero = 0;
        const struct sealed_queue* empty = bpf_map_lookup_elem(&empty_queue, &zero);
        if (empty) bpf_map_update_elem(&sealed_queues, &pid, empty, BPF_NOEXIST);
        queue = bpf_map_lookup_elem(&sealed_queues, &pid);
    }
    __u64 wire_header = 0;
    bpf_probe_read_user(&wire_header, sizeof wire_header, (const void*)transfer->first_iovec);
    if (!queue) count(COUNTER_TABLE_OVERFLOWS);
    if (!queue || !wire_header) return 0;

    struct sealed_request* request = &queue->ring[queue->added % MOST_SEALED_REQUESTS];
    *(volatile __u64*)&request->wire_header = 0;
    request->iovecs = transfer->first_iovec;
    __builtin_memcpy(request->call, header->call, sizeof request->call);
    request->serial = header->serial;
    // From the buffer, so that a packet of one block is compared with what lay behind it.
    if (bpf_probe_read_user(request->blocks, sizeof request->blocks,
                            (const void*)wire_header + RX_HEADER_BYTES) != 0)
        return 0;
    *(volatile __u64*)&request->wire_header = wire_header;
    ++queue->added;
    return 0;
}

static __always_inline bool has_wire_header(const struct rx_buffer_layout* buffer,
                                            const struct sealed_request* request) {
    const struct rx_header_layout* wire = &buffer->header;
    return wire->call[0] == request->call[0] && wire->call[1] == request->call[1] &&
           wire->call[2] == request->call[2] && wire->serial == request->serial && is_rxkad_request(wire);
}

// A packet that is taken for a reply keeps its wire header and check word while the reply is written over its
// data, but Rx clears the decoded header's flags first. So this is asked after the data has been copied.
static __always_inline bool is_still_request(const struct sealed_request* request) {
    struct rx_header_layout decoded;
    const __u64 address = request->iovecs - DECODED_HEADER_DISTANCE;
    return bpf_probe_read_user(&decoded, sizeof decoded, (const void*)address) == 0 &&
           bpf_htonl(decoded.call[0]) == request->call[0] && bpf_htonl(decoded.call[1]) == request->call[1] &&
           bpf_htonl(decoded.call[2]) == request->call[2] && bpf_htonl(decoded.serial) == request->serial &&
           decoded.sequence == 1 && decoded.type == RX_TYPE_DATA && (decoded.flags & RX_FLAG_CLIENT);
}

static __always_inline struct sealed_request* queued_request(__u32 pid, __u32 number) {
    struct sealed_queue* queue = bpf_map_lookup_elem(&sealed_queues, &pid);
    return queue ? &queue->ring[number % MOST_SEALED_REQUESTS] : NULL;
}

// Returns a request_state.
__noinline int state_of_request(__u32 pid, __u32 number) {
    const struct sealed_request* request = queued_request(pid, number);
    struct rx_buffer_layout buffer;
    if (!request || !read_buffer(&buffer, request->wire_header) || !has_wire_header(&buffer, request))
        return REQUEST_GONE;
    const bool is_free = buffer.length == 0;
    if (buffer.blocks[0] == request->blocks[0]) return is_free ? REQUEST_GONE : REQUEST_SEALED;
    // Another processor may be half way through decrypting it.
    if (!is_free && buffer.length != sealed_length(&buffer))
        return is_still_request(request) ? REQUEST_SEALED : REQUEST_GONE;
    return buffer.blocks[1] == request->blocks[1] ? REQUEST_OPEN_AT_AUTH : REQUEST_OPEN_AT_CRYPT;
}

__noinline int emit_queued_request(__u32 pid, __u32 number, __u32 state, __u64 now) {
    const struct sealed_request* request = queued_request(pid, number);
    const __u64 header_bytes = state == REQUEST_OPEN_AT_AUTH ? AUTH_HEADER_BYTES : CRYPT_HEADER_BYTES;
    struct unsealed_record record;
    if (request && copy_request(&record, request->wire_header, header_bytes) && is_still_request(request))
        emit_unsealed(&record, now);
    return 0;
}

__noinline int look_at_sealed_requests(__u32 pid, __u64 now) {
    struct sealed_queue* queue = bpf_map_lookup_elem(&sealed_queues, &pid);
    if (!queue) return 0;
    const __u32 added = queue->added;
    if (added - queue->oldest > MOST_SEALED_REQUESTS) queue->oldest = added - MOST_SEALED_REQUESTS;
    const __u32 first = queue->oldest;
    for (__u32 index = 0; index < SEALED_REQUESTS_IN_VIEW && first + index != added; ++index) {
        const __u32 number = first + index;
        struct sealed_request* request = &queue->ring[number % MOST_SEALED_REQUESTS];
        const bool was_pending = request->wire_header != 0;
        if (was_pending) {
            const int state = state_of_request(pid, number);
            if (state == REQUEST_SEALED) continue;
            if (state != REQUEST_GONE) emit_queued_request(pid, number, state, now);
            request->wire_header = 0;
        }
        // A call that so many have overtaken waits for its client, and must not hide the rest.
        if (number == queue->oldest || (was_pending && index >= SEALED_REQUESTS_IN_VIEW - 4)) ++queue->oldest;
    }
    return 0;
}

static __always_inline void look_before_system_call(void) {
    const struct thread* thread = current_target_thread();
    if (!thread || is_window_closed()) return;
    const __u32 pid = thread->pid;
    const struct sealed_queue* queue = bpf_map_lookup_elem(&sealed_queues, &pid);
    if (!queue || queue->oldest == queue->added) return;
    const __u64 now = bpf_ktime_get_ns();
    notice_running(thread, now);
    look_at_sealed_requests(pid, now);
}

// For sys_enter, and attached only while encrypted calls come.
SEC("raw_tp")
int on_sealed_enter(void* context) {
    METERED(IN_TASK, look_before_system_call());
}

// Returns 1 if `position` is just past the opcode of a decrypted request.
__noinline int emit_dispatched(__u64 position, __u32 security_header_bytes, __u64 now) {
    const __u64 wire_header = position - sizeof(__u32) - security_header_bytes - RX_HEADER_BYTES;
    struct unsealed_record record;
    if (!copy_request(&record, wire_header, security_header_bytes)) return 0;
    emit_unsealed(&record, now);
    return 1;
}

static __always_inline const struct dispatcher_site* site_at(__u32 pid, __u64 address) {
    const struct dispatcher_sites* known = bpf_map_lookup_elem(&dispatchers, &pid);
    for (int index = 0; known && index < MOST_DISPATCHERS; ++index) {
        if (known->sites[index].page_offset == address % SMALLEST_PAGE_BYTES) return &known->sites[index];
    }
    return NULL;
}

static __always_inline void note_dispatch(__u64 address, __u64 stack) {
    const struct thread* thread = current_target_thread();
    struct meter* meter = thread && settings.meters ? own_meter() : NULL;
    if (meter) ++meter->breakpoints;
    const struct dispatcher_site* site = thread ? site_at(thread->pid, address) : NULL;
    if (!site || is_window_closed()) return;
    __u32 opcode = 0;
    __u64 call = 0;
    __u64 words[SEARCHED_CALL_WORDS];
    if (bpf_probe_read_user(&opcode, sizeof opcode, (const void*)stack + site->opcode_offset) != 0 ||
        bpf_probe_read_user(&call, sizeof call, (const void*)stack + site->xdr_offset + XDR_CALL_OFFSET) !=
            0 ||
        bpf_probe_read_user(words, sizeof words, (const void*)call) != 0)
        return;
    const __u64 now = bpf_ktime_get_ns();
    notice_running(thread, now);
#pragma unroll
    for (int index = 0; index < SEARCHED_CALL_WORDS; ++index) {
        __u32 before = 0;
        // A failed read takes a page fault, and a small number is no address.
        if (words[index] < SMALLEST_PAGE_BYTES || words[index] % sizeof before != 0 ||
            bpf_probe_read_user(&before, sizeof before, (const void*)words[index] - sizeof before) != 0 ||
            bpf_ntohl(before) != opcode)
            continue;
        if (emit_dispatched(words[index], CRYPT_HEADER_BYTES, now) ||
            emit_dispatched(words[index], AUTH_HEADER_BYTES, now))
            return;
    }
}

// In an rxgen dispatcher, once the opcode has been decoded.
SEC("uprobe")
int on_dispatch(struct pt_regs* registers) {
    METERED(IN_TASK, note_dispatch(registers->REGISTER_PC, registers->sp));
}
