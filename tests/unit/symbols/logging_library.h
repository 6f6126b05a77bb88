#pragma once

// What logging_program.c calls. It is in a file of its own so that the compiler can inline none of it.

struct Lock {
    long words[8];
};

struct Xdr {
    long words[6];
};

extern int log_level;

int pthread_mutex_lock(struct Lock* lock);
int pthread_rwlock_wrlock(struct Lock* lock);
void log_message(int component, const char* file, int line, const char* function, int level,
                 const char* format, ...);
void warn_of(const char* format, ...);
_Noreturn void assertion_failed(const char* file, int line);
_Noreturn void condition_failed(const char* condition, const char* file, int line, const char* function);
_Noreturn void give_up(void);
int work(int amount);

void xdrrx_create(struct Xdr* xdr, void* call, int direction);
int xdr_int(struct Xdr* xdr, int* number);
void record_statistics(void* call, int procedure);
int serve_fetch(void* call, int argument);
int serve_store(void* call, int argument);
int serve_remove(void* call, int argument);
int serve_link(void* call, int argument);
int serve_store64(void* call, int argument);

#define LOG(level, ...) \
    if (log_level >= (level)) log_message(3, __FILE__, __LINE__, __func__, level, __VA_ARGS__)

static inline __attribute__((always_inline)) void helper_in_header(int amount) {
    LOG(5, "Helping with %d", amount);
}
