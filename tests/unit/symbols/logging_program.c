// Logs and asserts as Ganesha, ntirpc and OpenAFS do, with traps for a reader that guesses.
#include "logging_library.h"

#define LOGGED(take, lock)                                                                        \
    do {                                                                                          \
        int error = take(lock);                                                                   \
        if (error == 0) {                                                                         \
            LOG(9, "Got lock on %p (%s) at %s:%d", lock, #lock, __FILE__, __LINE__);              \
        } else {                                                                                  \
            LOG(2, "Error %d, locking %p (%s) at %s:%d", error, lock, #lock, __FILE__, __LINE__); \
            give_up();                                                                            \
        }                                                                                         \
    } while (0)
#define VERIFY(condition) \
    if (!(condition)) assertion_failed(__FILE__, __LINE__)
#define ASSERT(condition) \
    if (!(condition)) condition_failed(#condition, __FILE__, __LINE__, __func__)
#define INLINED static inline __attribute__((always_inline))

struct Entry {
    struct Lock attribute_lock;
    struct Lock content_lock;
};

struct Lock table_mutex;

int takes_two_locks(struct Entry* entry, struct Entry* parent) {
    LOGGED(pthread_rwlock_wrlock, &entry->content_lock);
    for (int round = 0; work(round) != 0; ++round) {
        LOGGED(pthread_mutex_lock, &(parent->attribute_lock));
    }
    return work(1) + 1;
}

int verifies_a_lock(void) {
    VERIFY(pthread_mutex_lock(&table_mutex) == 0);
    return work(2) + 1;
}

int asserts_a_lock(struct Entry* entry) {
    ASSERT(pthread_mutex_lock(&entry->attribute_lock) == 0);
    return work(3) + 1;
}

int logs_after_an_unchecked_lock(struct Entry* entry) {
    pthread_mutex_lock(&table_mutex);
    LOG(2, "Error in lock %p (%s)", entry, "innocent");
    return work(4) + 1;
}

int logs_something_else_after_a_failure(void) {
    if (pthread_mutex_lock(&table_mutex) == 0) work(5);
    LOG(5, "Serving export %d (%s)", 2, "innocent");
    return work(5) + 1;
}

int asserts_something_else_after_a_failure(int amount) {
    if (pthread_mutex_lock(&table_mutex) == 0) work(6);
    VERIFY(amount > 3);
    return work(6) + 1;
}

int warns(int amount) {
    warn_of("%s: %d is too much", __func__, amount);
    return work(7) + 1;
}

int prints_a_word(void) {
    warn_of("Going %s now", "offline");
    return work(8) + 1;
}

int has_only_a_headers_name(int amount) {
    helper_in_header(amount);
    return work(9) + 1;
}

INLINED void shared_helper(int amount) {
    LOG(5, "Sharing %d", amount);
}

int has_only_a_shared_name(int amount) {
    shared_helper(amount);
    return work(10) + 1;
}

int has_a_shared_name_and_its_own(int amount) {
    shared_helper(amount);
    LOG(5, "Working on %d", amount);
    work(amount);
    LOG(5, "Done with %d", amount);
    return work(11) + 1;
}

INLINED void private_helper(int amount) {
    LOG(5, "Keeping %d", amount);
}

int has_two_names(int amount) {
    private_helper(amount);
    LOG(5, "Done with %d", work(amount));
    return work(12) + 1;
}

INLINED void other_private_helper(int amount) {
    LOG(5, "Holding %d", amount);
}

int has_only_inlined_names(int amount) {
    shared_helper(amount);
    other_private_helper(work(amount));
    return work(13) + 1;
}

#define SERVE(opcode, handler)                                              \
    case opcode: {                                                          \
        int argument;                                                       \
        result = xdr_int(&xdr, &argument) ? handler(call, argument) : -453; \
        record_statistics(call, opcode);                                    \
        break;                                                              \
    }

int execute_request(void* call) {
    struct Xdr xdr;
    int opcode;
    int result = -455;
    xdrrx_create(&xdr, call, 1);
    if (!xdr_int(&xdr, &opcode)) return -454;
    switch (opcode) {
        SERVE(130, serve_fetch)
        SERVE(131, serve_store)
        SERVE(132, serve_remove)
        SERVE(134, serve_link)
        SERVE(65538, serve_store64)
        case 133: record_statistics(call, work(133)); break;
        case 135: record_statistics(call, 0); break;
        default: break;
    }
    return result;
}

void _start(void) {  // NOLINT(*-reserved-identifier,*-identifier-naming): the linker's name for the entry
    warn_of("rxi_Start");
    give_up();
}
