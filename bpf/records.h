// The layouts that the probes and the live source share: ring buffer records, and map keys and values.
#pragma once

#include <linux/types.h>

#include "dispatcher_sites.h"
#include "framer.h"
#include "kept_segments.h"

enum {
    // Enough to reach the caller of a pthread function.
    SHORT_STACK_BYTES = 320,
    WHOLE_STACK_BYTES = 16384,
    DATAGRAM_PREFIX_BYTES = 20,
    // Enough for the volume id that follows CreateVolume's name.
    UNSEALED_BYTES = 64,
    THREAD_NAME_BYTES = 16,
    PATH_PREFIX_BYTES = 112,
    PID_SIEVE_SIZE = 4096,
    MOST_JOURNALS = 2048,
    MOST_RINGS = 64,
    // One is too few: where threads outnumber processors, it and the first copy get preempted together.
    SPARE_COPIES = 2,
    // One run in this many is timed. A prime, so that it does not fall in step with a call's own rhythm.
    METERED_ONE_IN = 61,
};

enum record_kind {
    RECORD_JOURNAL,            // journal
    RECORD_STREAM_MESSAGE,     // message_record
    RECORD_DATAGRAM,           // message_record
    RECORD_RX_DATAGRAM,        // message_record
    RECORD_RX_UNSEALED,        // unsealed_record
    RECORD_SEGMENT_ARRIVED,    // segment_record
    RECORD_DATAGRAM_ARRIVED,   // datagram_arrival_record
    RECORD_SEND_STALLED,       // socket_record
    RECORD_SEND_DRAINED,       // socket_record
    RECORD_SEND_RESUMED,       // socket_record
    RECORD_SOCKET_DROPPED,     // socket_record
    RECORD_STREAM_GAP,         // socket_record
    RECORD_RETRANSMIT,         // socket_record
    RECORD_SOCKET_CLOSING,     // socket_record
    RECORD_SOCKET_DESTROYED,   // socket_record
    RECORD_PREEMPTED,          // record_header
    RECORD_PREEMPTED_IN_SEND,  // record_header
    RECORD_WAIT_TARGET,        // wait_target_record, just before that thread's RECORD_BLOCKED
    RECORD_BLOCKED,            // stack_record
    RECORD_WAKE,               // stack_record
    RECORD_SAMPLE,             // stack_record
    RECORD_RESUMED,            // resume_record
    RECORD_THREAD_NAMED,       // task_record
    RECORD_THREAD_EXITED,      // task_record
    RECORD_PROCESS_FORKED,     // task_record
    RECORD_PROCESS_EXECUTED,   // task_record
    RECORD_PROCESS_EXITED,     // task_record
};

enum probe_counter {
    COUNTER_LOST_RECORDS,
    COUNTER_NAMES_LEFT,  // Processes with a followed name that the probes left to the tracer.
    COUNTER_UNREADABLE_BUFFERS,
    COUNTER_TABLE_OVERFLOWS,
    COUNTER_SKIPPED_TRANSFERS,
    COUNTER_COUNT,
};

// Process and thread ids are those of the tracer's pid namespace.
struct record_header {
    __u64 time;
    __u32 pid;
    __u32 tid;
    __u16 size;  // Of the whole record; a multiple of 8.
    __u8 kind;
};

enum { JOURNAL_FULL_BYTES = 1240, LONGEST_JOURNAL_ENTRY = 728, MOST_PACKETS_IN_RUN = 64 };

// The Rx call whose packets a listener has been moving without a break.
struct rx_run {
    __u64 latest_at;
    __u32 call[3];  // Its epoch, connection and number.
    __u32 calm_packets;
    __u32 highest_sequence;
    __u32 generation;  // Of the journal, for `entries`.
    __u32 entries[2];  // By "is outbound": one more than the offset of the record that may grow, or 0.
};

// Map `journals`, which the tracer has in its memory too. A thread's small records gather here, and go to a
// ring as one when it replies. The tracer fetches those that have been left for long, as in a hang.
struct journal {
    struct record_header header;
    __u32 slot;
    __u32 generation;  // Grows each time that it is emptied.
    __u32 length;
    __u32 is_in_use;  // By a probe, which another has interrupted.
    __u8 records[JOURNAL_FULL_BYTES + LONGEST_JOURNAL_ENTRY];
    struct rx_run run;
};

// IPv4 addresses are IPv4-mapped, and ports are in host order.
struct socket_addresses {
    __u8 local[16];
    __u8 peer[16];
    __u16 local_port;
    __u16 peer_port;
};

enum message_flag {
    MESSAGE_OUTBOUND = 1,
    MESSAGE_UNFINISHED = 2,  // An early notice; another record follows with its last byte.
    MESSAGE_ANNOUNCED = 4,   // That other record.
    MESSAGE_ANCHORED = 8,
    MESSAGE_RESYNCED = 16,
    MESSAGE_SOCKET_CLOSING = 32,
    MESSAGE_QUEUE_EMPTY = 64,  // No datagram is left to read.
};

// The header's time is when the latest system call returned.
struct message_record {
    struct record_header header;
    __u64 socket;  // Its inode number.
    __u64 kernel_socket;
    __u64 first_entered;
    __u64 first_returned;
    __u64 last_entered;
    __u64 last_run_queue_ns;  // How long the latest system call waited for a processor.
    __u64 first_arrived;      // These two are 0 unless the probes kept the segment.
    __u64 last_arrived;
    __u64 bytes;
    __u32 bytes_to_come;   // Of its last fragment, if it is unfinished.
    __u32 first_sequence;  // TCP sequence numbers of its first and last bytes.
    __u32 last_sequence;
    __u32 round_trip_us;
    __u32 receive_buffer;  // Of a UDP socket, in bytes.
    __u32 network_namespace;
    struct socket_addresses addresses;
    // The further Rx packets that it stands for: DATA that followed it, or ACKs that it has made obsolete.
    __u32 summed_packets;
    __u16 head_length;
    __u8 flags;
    __u8 last_jumbo_flags;  // The Rx flags of a jumbogram's last packet.
    __u8 head[HEAD_BYTES];
};

// The start of an rxkad request, as its server has decrypted it.
struct unsealed_record {
    struct record_header header;
    __u8 wire_header[RX_HEADER_BYTES];
    __u32 length;  // Of the first packet's data. `request` may go on past it.
    __u8 request[UNSEALED_BYTES];
};

// The bytes from `first_sequence` up to `end_sequence` came to be in order.
struct segment_record {
    struct record_header header;
    __u64 kernel_socket;
    __u32 first_sequence;
    __u32 end_sequence;
    __u8 may_fill_hole;  // Segments that came out of order may follow on.
    __u8 fills_window;   // The window that was last offered has no room for another like it.
};

struct datagram_arrival_record {
    struct record_header header;
    __u32 network_namespace;
    struct socket_addresses addresses;
    __u16 bytes;
    __u8 has_prefix;
    __u8 prefix[DATAGRAM_PREFIX_BYTES];
};

struct socket_summary {
    __u64 socket;
    __u64 undecoded_bytes;
    struct socket_addresses addresses;
    __u32 pid;
    __u8 is_udp;
    __u8 carries_rpc;
    __u8 looks_like_tls;
    __u8 is_served;  // Clients reach it: it is UDP, or was accepted on a port of the target's.
    __u8 is_multipath;
};

struct socket_record {
    struct record_header header;
    struct socket_summary summary;
    __u64 kernel_socket;   // In RECORD_SOCKET_CLOSING and RECORD_SOCKET_DESTROYED.
    __u64 unread_arrived;  // In RECORD_SOCKET_CLOSING, as are the next two; 0 if it was not kept.
    __u32 unread_sequence;
    __u32 unread_bytes;
    __u32 messages_cut_off;  // In RECORD_SOCKET_DESTROYED.
    __u16 resent_segments;   // In RECORD_RETRANSMIT.
    __u8 outbound;           // In RECORD_STREAM_GAP.
};

struct futex_state {
    __u64 address;
    __u32 operation;
    __u32 expected;  // The value that the word had to have.
    // What would be the holder's thread id if this were each kind of lock.
    __u32 word;
    __u32 mutex_owner;
    __u32 rwlock_writer;
};

enum { FUTEX_NEIGHBOUR_WORDS = 5 };

// `words` is the memory from the futex word's address, rounded down to 8 bytes. The offsets are glibc's.
PORTABLE_INLINE void note_futex_neighbours(struct futex_state* futex, const __u32* words) {
    const bool is_second_word = (futex->address & 4) != 0;
    futex->word = is_second_word ? words[1] : words[0];
    futex->mutex_owner = is_second_word ? 0 : words[2];
    futex->rwlock_writer = words[4];
}

// At a place that the tracer has described, it ends before `pc`, and `site` stands for the rest.
struct stack_record {
    struct record_header header;
    __u64 site;
    struct futex_state futex;
    __u64 socket;
    __s32 system_call;  // Negative outside one.
    __u32 woken_tid;    // In RECORD_WAKE.
    __u16 file_type;    // S_IFMT bits of the descriptor that is being read or written, or 0.
    __u8 uninterruptible;
    __u8 in_iowait;
    __u8 stopped;  // By a signal, a debugger or the freezer.
    __u8 is_idle;  // As the tracer has said of its place.

    __u64 pc, sp, fp, lr;
    // From the thread pointer down to sp. Threads that wait at the same place have the same depth.
    __u64 depth;
    __u64 stack_length;
    __u8 stack[WHOLE_STACK_BYTES];
};

enum { BRIEF_STACK_RECORD_BYTES = __builtin_offsetof(struct stack_record, pc) };

// Map `places`, which the tracer fills: stacks that it can name without seeing them again.
struct place_key {
    __u64 pc, lr, depth, pid;
};

enum { MOST_RETURN_ADDRESSES = 14, TOPS_PER_PLACE = 4 };

struct known_top {
    __u64 site;                         // 0 for an unused entry.
    __u64 digest;                       // Of the return addresses.
    __u8 words[MOST_RETURN_ADDRESSES];  // Where those are, in 8-byte words from sp.
    __u8 count;
    __u8 is_idle;  // Threads wait here between calls.
};

struct place_value {
    struct known_top tops[TOPS_PER_PLACE];
};

PORTABLE_INLINE __u64 add_to_digest(__u64 digest, __u64 word) {
    const __u64 golden_ratio = 0x9e3779b97f4a7c15ULL;
    return (digest + word) * golden_ratio;
}

// What the first argument of a blocked system call leads to, whether or not that is its meaning.
struct wait_target_record {
    struct record_header header;
    __u32 device;     // As the kernel numbers it: 12 bits of major, 20 of minor.
    __u16 file_type;  // S_IFMT bits; 0 if it is no descriptor.
    __u8 appends;
    __u8 is_internet;
    struct socket_addresses addresses;
    // A path argument, or the name of a Unix socket's peer. The tracer keeps only a path's mount point.
    char path[PATH_PREFIX_BYTES];
};

// The latest data from a back end that a thread has read, or that was read by a thread that woke it.
struct back_end_stamp {
    __u64 read_at;  // 0 for none.
    __u8 address[16];
    __u16 port;
};

// It ends before `stamp` if there is none.
struct resume_record {
    struct record_header header;
    __u64 woken_at;  // 0 if it was only preempted, or if the wake-up was not seen.
    __u32 waker_tid;
    __u8 switch_missed;           // It was found running, so it resumed at some time before this.
    struct back_end_stamp stamp;  // Its waker's.
};

struct task_record {
    struct record_header header;
    __u32 inner_tid;  // As the thread itself knows it.
    __u32 parent_pid;
    char name[THREAD_NAME_BYTES];
};

// Where a tracepoint is reached. A kernel that preempts one of these also preempts those before it.
enum probe_context { IN_TASK = 1, IN_SOFT_INTERRUPT, WITH_INTERRUPTS_OFF };

// Fixed before the probes are loaded.
struct probe_settings {
    __u64 min_wait_ns;
    __u32 pid_namespace;  // The tracer's own, or 0 if that is the initial one.
    __u32 tracer_pid;
    __u32 profiles;  // Every running thread is sampled, and not only those that keep running.
    __u32 processors_per_ring;
    __u32 hooks_sockets;       // Reads and writes are seen at the socket, and not at the system call.
    __u32 meters;              // The probes time themselves.
    __u32 preempted_contexts;  // The last probe_context in which the kernel can preempt a probe, or 0.
    __u32 copy;                // 0, or the number of a spare.
};

// In memory that the probes and the tracer share.
struct shared_state {
    // Since when nothing is recorded, or 0. The probes set it when a ring is full; only the tracer clears it.
    __u64 window_closed_at;
    // Grows whenever the probes have been detached, which makes what they had noted stale.
    __u64 attachment;
    // Where a task's saved user registers lie in its kernel stack. Linux 5.10 has no helper to say.
    __u64 saved_registers_offset;
    // When a target with no uprobe last read the first packet of an encrypted Rx call, or 0.
    __u64 sealed_request_at;
    __u64 counters[COUNTER_COUNT];
    // By process id, modulo its size: whether such a process has ever been a target. Others leave with no
    // look-up.
    __u8 pid_sieve[PID_SIEVE_SIZE];
    __u8 is_journal_used[MOST_JOURNALS];  // At any time so far.
};

// Map `meters`, for each processor.
struct meter {
    __u64 untraced_calls;  // Those that began while the window was closed.
    // The rest only with `meters`.
    __u64 traced_calls;
    __u64 runs;
    __u64 timed_ns;
    __u64 breakpoints;
    __u64 spare_runs;
};

// Map `targets`, by process id.
struct target {
    bool follow_children;
    bool by_name;  // It stops being a target when it executes a program of another name.
};

// The key of map `names`, padded with zeros.
struct process_name {
    char text[THREAD_NAME_BYTES];
};

// Map `threads`, by global thread id.
struct thread {
    __u64 left_at;  // When it last stopped running.
    __u64 woken_at;
    __u64 awake_since;
    __u64 ticked_at;  // When the sampling timer last found it running.
    __u64 futex_address;
    struct back_end_stamp stamp;
    // The read or write in progress.
    __u64 io_entered;
    __u64 io_run_queue_ns;
    __u64 io_kernel_socket;
    __u64 io_socket;
    __u32 io_sequence;
    __u32 io_messages;  // Those that the recvmmsg or sendmmsg in progress has moved.
    __u16 io_file_type;
    __u8 io_outbound;
    __u8 io_is_udp;
    __u8 io_is_multipath;

    __u32 waker_tid;
    __u8 off_cpu;
    __u8 asleep;  // It left the processor to wait, and was not preempted.
    __u8 waits_for_mutex;
    __u8 stamp_is_new;  // It came with the wake that ends the present wait.
    __u8 is_idle;

    // The rest does not go stale.
    __u64 attachment;
    __u32 pid;
    __u32 tid;
    __u32 journal;  // MOST_JOURNALS if it has none.
    __u32 transfers;
    __u8 reads_rx;
    __u8 holds_call;  // In its journal.
    __u8 turn;        // See spares.h.
};

// Map `ports`: where the targets receive. The value is the bound address, all zeros for any.
struct port_key {
    __u32 network_namespace;
    __u16 port;
    __u16 is_udp;
};

struct port_value {
    __u32 address[4];
};

// One direction of a TCP connection.
struct stream {
    struct framer framer;
    __u64 first_entered;
    __u64 first_returned;
    __u64 first_arrived;
    struct kept_segment latest_segment;
    __u32 first_sequence;
    __u32 next_sequence;
    __u16 attachment;
    __u8 started;
    __u8 announced;
};

enum send_state {
    SEND_FLOWING,
    SEND_STALLED,  // The latest send found the socket full.
    SEND_DRAINED,  // Since then the peer has acknowledged everything.
};

// Map `connections`, by the kernel's address of the socket. Arrays are indexed by "is outbound".
struct connection {
    struct socket_summary summary;
    __u32 network_namespace;
    __u32 send_state;
    struct kept_segment watched_input;  // What the looks for stalls have found unread, and since when.
    // Its segments go to the tracer, which has the rules for holes and windows, until its reader catches up.
    __u8 reports_segments;
    struct stream streams[2];
    struct kept_segments kept;
    __u8 heads[2][HEAD_BYTES];
};
