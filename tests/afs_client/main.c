// A fileserver client on OpenAFS's own Rx library; options.h has its usage.
//
// It prints "call PROCEDURE CODE NANOSECONDS CID FID" for every call, retries included, so that a test knows
// exactly what was issued. A failed call does not change the exit status. With --progress it prints
// only the calls that fail.

#include <arpa/inet.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "callbacks.h"
#include "calls.h"
#include "options.h"

enum { fileserver_port = 7000, fileserver_service = 1, key_version = 1 };
enum { max_attempts = 200, retry_pause_us = 50000 };

struct Job {
    struct Options options;
    int number;
    struct rx_connection* connection;
    pthread_t thread;
};

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// With the cell's key a client can write its own ticket, as -localauth does.
static struct rx_securityClass* rxkad_security(const struct Options* options) {
    struct ktc_encryptionKey key = options->key;
    char ticket[256] = {0};
    int length = sizeof ticket;
    if (tkt_MakeTicket(ticket, &length, &key, "afs", "", "", 0, NEVERDATE, &key, 0, "afs", "") != 0) {
        fail("cannot make a ticket", "check --key");
    }
    return rxkad_NewClientSecurityObject((rxkad_level)options->rxkad_level, &key, key_version, length,
                                         ticket);
}

static struct rx_connection* connect_to_fileserver(const struct Options* options) {
    const bool rxkad = options->rxkad_level >= 0;
    return rx_NewConnection(options->server, htons(fileserver_port), fileserver_service,
                            rxkad ? rxkad_security(options) : rxnull_NewClientSecurityObject(),
                            rxkad ? RX_SECIDX_KAD : RX_SECIDX_NULL);
}

// A fileserver answers VBUSY when too many threads wait for it to identify one new client.
static void call_until_served(const struct Job* job, const struct Procedure* procedure) {
    struct Progress* progress = job->options.progress;
    for (int attempt = 0; attempt < max_attempts; attempt++) {
        const int64_t start = now_ns();
        const int code = procedure->call(job->connection, &job->options);
        if (progress) progress_add_calls(progress, 1);
        if (!progress || code != 0) {
            const AFSFid* fid = &job->options.fid;
            printf("call %s %d %" PRId64 " %u %u.%u.%u\n", procedure->name, code, now_ns() - start,
                   rx_GetConnectionId(job->connection), fid->Volume, fid->Vnode, fid->Unique);
        }
        if (code != VBUSY) return;
        usleep(retry_pause_us);
    }
}

static bool has_more_calls(const struct Options* options, int64_t made) {
    return options->progress ? !progress_should_stop(options->progress) : made < options->calls;
}

static void* run_job(void* argument) {
    static const char* const mixed[] = {"stat", "fetch", "store"};
    struct Job* job = argument;
    struct Options* options = &job->options;
    const bool mixes = strcmp(options->command, "mix") == 0;
    for (int64_t made = 0; has_more_calls(options, made); made++) {
        const int64_t turn = job->number + made;
        options->fid = options->fids[turn % options->fid_count];
        call_until_served(
            job, procedure_for(mixes ? mixed[turn % (sizeof mixed / sizeof *mixed)] : options->command));
    }
    return NULL;
}

// Rx's own UDP socket.
extern osi_socket rx_socket;

int main(int argc, char** argv) {
    const struct Options options = parse_options(argc, argv);
    if (options.threads == 0) fail("wrong usage", "it takes at least one thread");
    if (rx_InitHost(options.source, 0) != 0) fail("cannot start Rx", "check --source");
    // Many threads overflow a buffer of the usual size, and only planted loss is wanted.
    const int buffer_bytes = 8 << 20;
    if (setsockopt(rx_socket, SOL_SOCKET, SO_RCVBUFFORCE, &buffer_bytes, sizeof buffer_bytes) != 0) {
        fail("cannot enlarge the socket's buffer", "run it as root");
    }
    if (!options.jumbograms) rx_SetNoJumbo();
    serve_callbacks();

    struct Job jobs[max_threads] = {0};
    for (int i = 0; i < options.threads; i++) {
        jobs[i] = (struct Job){options, i, connect_to_fileserver(&options)};
        if (pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]) != 0)
            fail("cannot start a thread", "--threads");
    }
    for (int i = 0; i < options.threads; i++) pthread_join(jobs[i].thread, NULL);
    // On a used connection, this call also acknowledges the previous reply. After loss Rx can omit that ACK.
    if (!options.keep_callbacks) call_until_served(&jobs[0], &give_up_callbacks);
    // This sends the delayed ACK of each last reply, which the server would otherwise resend.
    for (int i = 0; i < options.threads; i++) rx_DestroyConnection(jobs[i].connection);
    return 0;
}
