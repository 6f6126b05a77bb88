#include "logging_library.h"

int log_level;

int work(int amount) {
    return log_level += amount;
}

void give_up(void) {
    __builtin_trap();
}

int pthread_mutex_lock(struct Lock* lock) {
    return work((int)lock->words[0]);
}

int pthread_rwlock_wrlock(struct Lock* lock) {
    return work((int)lock->words[1]);
}

void log_message(int component, const char* file, int line, const char* function, int level,
                 const char* format, ...) {
    work(component + *file + line + *function + level + *format);
}

void warn_of(const char* format, ...) {
    work(*format);
}

void assertion_failed(const char* file, int line) {
    work(*file + line);
    give_up();
}

void condition_failed(const char* condition, const char* file, int line, const char* function) {
    assertion_failed(file, line + *condition + *function);
}

void xdrrx_create(struct Xdr* xdr, void* call, int direction) {
    *xdr = (struct Xdr){{direction, (long)call}};
}

int xdr_int(struct Xdr* xdr, int* number) {
    return *number = work((int)xdr->words[0]);
}

void record_statistics(void* call, int procedure) {
    work(*(int*)call + procedure);
}

#define HANDLER(name, factor)                   \
    int name(void* call, int argument) {        \
        return *(int*)call + (factor)*argument; \
    }

HANDLER(serve_fetch, 2)
HANDLER(serve_store, 3)
HANDLER(serve_remove, 5)
HANDLER(serve_link, 7)
HANDLER(serve_store64, 11)
