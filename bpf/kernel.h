// The few kernel structures that the probes read. libbpf relocates each field by name when it loads them, so
// the order here means nothing and the build needs no BTF.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_MPTCP 262
#define SOCK_RAW 3
#define TCP_ESTABLISHED 1
#define TCP_SYN_RECV 3
#define TCP_FIN_WAIT1 4
#define TCP_CLOSE 7
#define TCP_LISTEN 10
#define SOCK_DONE_FLAG 0x2
#define S_IFMT 0170000
#define S_IFSOCK 0140000

// The probes are built twice. From Linux 6.2 on any address can be given a type and then loaded from, which
// takes a tenth of the time of the helper that older kernels need. Both read 0 from a bad address.
#ifdef DIRECT_READS
extern void* bpf_rdonly_cast(const void* address, __u32 type) __ksym;
#define TYPED(pointer) \
    ((typeof(pointer))bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(typeof(*(pointer)))))
#define KERNEL_READ(pointer, ...) ___arrow(TYPED(pointer), __VA_ARGS__)
#define KERNEL_READ_BITS(pointer, field) BPF_CORE_READ_BITFIELD(TYPED(pointer), field)
#else
#define KERNEL_READ BPF_CORE_READ
#define KERNEL_READ_BITS BPF_CORE_READ_BITFIELD_PROBED
#endif

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct super_block {
    __u32 s_dev;
};

struct inode {
    struct super_block* i_sb;
    unsigned short i_mode;
    unsigned long i_ino;
};

struct file {
    struct inode* f_inode;
    unsigned int f_flags;
    void* private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file** fd;
};

struct files_struct {
    struct fdtable* fdt;
};

struct signal_struct {
    atomic_t live;
};

struct thread_struct {
#ifdef __TARGET_ARCH_x86
    unsigned long fsbase;
#else
    struct {
        unsigned long tp_value;
    } uw;
#endif
};

struct task_struct {
    unsigned int __state;
    void* stack;
    unsigned int flags;
    unsigned in_iowait : 1;
    int pid;
    int tgid;
    struct task_struct* group_leader;
    struct pid* thread_pid;
    char comm[16];
    struct files_struct* files;
    struct signal_struct* signal;
    struct thread_struct thread;
};

struct task_struct___before_5_14 {
    long state;
};

struct net {
    struct ns_common ns;
};

typedef struct {
    struct net* net;
} possible_net_t;

struct net_device {
    possible_net_t nd_net;
};

struct in6_addr {
    union {
        __u8 u6_addr8[16];
    } in6_u;
};

struct sock_common {
    __be32 skc_daddr;
    __be32 skc_rcv_saddr;
    __be16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    volatile unsigned char skc_state;
    unsigned long skc_flags;
    possible_net_t skc_net;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
};

struct sk_buff_head {
    __u32 qlen;
};

struct sock {
    struct sock_common __sk_common;
    struct sk_buff_head sk_receive_queue;
    struct socket* sk_socket;
    int sk_rcvbuf;
    // These two are bit fields before Linux 5.6, and so in RHEL 8.
    __u16 sk_type;
    __u16 sk_protocol;
};

struct inet_sock {
    __be16 inet_sport;
};

struct inet_connection_sock {
    const void* icsk_ulp_ops;
    struct {
        __u32 lrcvtime;
    } icsk_ack;
};

struct sockaddr_un {
    char sun_path[108];
};

struct unix_address {
    struct sockaddr_un name[1];
};

struct unix_sock {
    struct unix_address* addr;
    struct sock* peer;
};

struct socket {
    struct file* file;
    struct sock* sk;
};

struct rb_root {
    struct rb_node* rb_node;
};

struct tcp_sock {
    __u64 bytes_received;
    __u64 bytes_acked;
    __u32 rcv_nxt;
    __u32 rcv_wup;
    __u32 rcv_wnd;
    __u32 copied_seq;
    __u32 snd_una;
    __u32 write_seq;
    __u32 srtt_us;
    struct rb_root out_of_order_queue;
};

struct udp_sock {
    struct sk_buff_head reader_queue;
};

struct sk_buff {
    struct sock* sk;
    struct net_device* dev;
    char cb[48];
    unsigned int len;
    unsigned int data_len;
    __be16 protocol;
    unsigned char* data;
};

struct iphdr {
    __u8 protocol;
};

struct tcp_skb_cb {
    __u32 seq;
    __u32 end_seq;
    __u16 tcp_gso_segs;
    __u32 ack_seq;
};

// Where it has this field, the tracepoint also tells of attempts that failed.
struct trace_event_raw_tcp_retransmit_skb {
    int err;
};

#pragma clang attribute pop
