// All that differs between x86-64 and arm64.
#pragma once

#include "kernel.h"

#if defined(__TARGET_ARCH_x86)

enum system_call {
    SYS_READ = 0,
    SYS_WRITE = 1,
    SYS_CLOSE = 3,
    SYS_POLL = 7,
    SYS_READV = 19,
    SYS_WRITEV = 20,
    SYS_SENDFILE = 40,
    SYS_CONNECT = 42,
    SYS_SENDTO = 44,
    SYS_RECVFROM = 45,
    SYS_SENDMSG = 46,
    SYS_RECVMSG = 47,
    SYS_SHUTDOWN = 48,
    SYS_BIND = 49,
    SYS_LISTEN = 50,
    SYS_FUTEX = 202,
    SYS_CLOCK_NANOSLEEP = 230,
    SYS_EPOLL_WAIT = 232,
    SYS_PPOLL = 271,
    SYS_SPLICE = 275,
    SYS_EPOLL_PWAIT = 281,
    SYS_RECVMMSG = 299,
    SYS_SENDMMSG = 307,
};

struct pt_regs {
    unsigned long bp, r10, r8, dx, si, di, orig_ax, ip, sp;
} __attribute__((preserve_access_index));

#define REGISTER_SYSTEM_CALL orig_ax
#define REGISTER_ARGUMENT_0 di
#define REGISTER_ARGUMENT_1 si
#define REGISTER_ARGUMENT_2 dx
#define REGISTER_ARGUMENT_3 r10
#define REGISTER_ARGUMENT_4 r8
#define REGISTER_PC ip
#define REGISTER_FP bp
#define READ_LINK_REGISTER(regs) 0
#define READ_THREAD_POINTER(task) KERNEL_READ(task, thread.fsbase)

#elif defined(__TARGET_ARCH_arm64)

enum system_call {
    SYS_EPOLL_PWAIT = 22,
    SYS_CLOSE = 57,
    SYS_READ = 63,
    SYS_WRITE = 64,
    SYS_READV = 65,
    SYS_WRITEV = 66,
    SYS_SENDFILE = 71,
    SYS_PPOLL = 73,
    SYS_SPLICE = 76,
    SYS_FUTEX = 98,
    SYS_CLOCK_NANOSLEEP = 115,
    SYS_BIND = 200,
    SYS_LISTEN = 201,
    SYS_CONNECT = 203,
    SYS_SENDTO = 206,
    SYS_RECVFROM = 207,
    SYS_SHUTDOWN = 210,
    SYS_SENDMSG = 211,
    SYS_RECVMSG = 212,
    SYS_RECVMMSG = 243,
    SYS_SENDMMSG = 269,
    // It has only the newer forms.
    SYS_EPOLL_WAIT = SYS_EPOLL_PWAIT,
    SYS_POLL = SYS_PPOLL,
};

struct pt_regs {
    __u64 regs[31], sp, pc, orig_x0;
    __s32 syscallno;
} __attribute__((preserve_access_index));

#define REGISTER_SYSTEM_CALL syscallno
// The result has replaced x0 by the time a system call returns.
#define REGISTER_ARGUMENT_0 orig_x0
#define REGISTER_ARGUMENT_1 regs[1]
#define REGISTER_ARGUMENT_2 regs[2]
#define REGISTER_ARGUMENT_3 regs[3]
#define REGISTER_ARGUMENT_4 regs[4]
#define REGISTER_PC pc
#define REGISTER_FP regs[29]
#define READ_LINK_REGISTER(saved) KERNEL_READ(saved, regs[30])
#define READ_THREAD_POINTER(task) KERNEL_READ(task, thread.uw.tp_value)

#else
#error "define __TARGET_ARCH_x86 or __TARGET_ARCH_arm64"
#endif
