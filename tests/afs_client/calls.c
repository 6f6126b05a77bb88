#include "calls.h"

#include <endian.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

// What replies carry besides data. None of it is used.
struct Results {
    AFSFetchStatus status;
    AFSFetchStatus directory_status;
    AFSCallBack callback;
    AFSVolSync volume;
};

static int transfer(struct rx_call* call, int (*move)(struct rx_call*, char*, int), int64_t bytes,
                    const struct Options* options) {
    char buffer[16384] = {0};
    for (int64_t done = 0; done < bytes;) {
        const int size = (int)(bytes - done < (int64_t)sizeof buffer ? bytes - done : (int64_t)sizeof buffer);
        if (move(call, buffer, size) != size) return RX_PROTOCOL_ERROR;
        if (done < options->stop_after && options->stop_after <= done + size) raise(SIGSTOP);
        if (options->progress) progress_add_bytes(options->progress, size);
        done += size;
    }
    return 0;
}

static int create_file(struct rx_connection* connection, const struct Options* options) {
    AFSFid directory = options->fid;
    AFSFid file;
    AFSStoreStatus attributes = {.Mask = AFS_SETMODE, .UnixModeBits = 0666};
    struct Results results;
    static atomic_uint created;
    char name[AFSNAMEMAX];
    const unsigned earlier = created++;
    snprintf(name, sizeof name, earlier ? "%s.%u" : "%s", options->name, earlier);
    const int code = RXAFS_CreateFile(connection, &directory, name, &attributes, &file, &results.status,
                                      &results.directory_status, &results.callback, &results.volume);
    if (code == 0) printf("fid %u.%u.%u\n", file.Volume, file.Vnode, file.Unique);
    return code;
}

static int store_data(struct rx_connection* connection, const struct Options* options) {
    AFSFid file = options->fid;
    AFSStoreStatus attributes = {0};
    struct Results results;
    struct rx_call* call = rx_NewCall(connection);
    int code = StartRXAFS_StoreData64(call, &file, &attributes, 0, options->bytes, options->bytes);
    if (code == 0) code = transfer(call, rx_WriteProc, options->bytes, options);
    if (code == 0) code = EndRXAFS_StoreData64(call, &results.status, &results.volume);
    return rx_EndCall(call, code);
}

static int fetch_data(struct rx_connection* connection, const struct Options* options) {
    AFSFid file = options->fid;
    uint64_t length = 0;
    struct Results results;
    struct rx_call* call = rx_NewCall(connection);
    int code = StartRXAFS_FetchData64(call, &file, 0, options->bytes);
    if (code == 0 && rx_Read(call, (char*)&length, sizeof length) != sizeof length) code = RX_PROTOCOL_ERROR;
    if (code == 0) code = transfer(call, rx_ReadProc, (int64_t)be64toh(length), options);
    if (code == 0) code = EndRXAFS_FetchData64(call, &results.status, &results.callback, &results.volume);
    return rx_EndCall(call, code);
}

static int fetch_status(struct rx_connection* connection, const struct Options* options) {
    AFSFid file = options->fid;
    struct Results results;
    return RXAFS_FetchStatus(connection, &file, &results.status, &results.callback, &results.volume);
}

static int give_up(struct rx_connection* connection, const struct Options* options) {
    (void)options;
    return RXAFS_GiveUpAllCallBacks(connection);
}

const struct Procedure give_up_callbacks = {"GiveUpAllCallBacks", give_up};

const struct Procedure* procedure_for(const char* command) {
    static const struct {
        const char* command;
        struct Procedure procedure;
    } known[] = {
        {"create", {"CreateFile", create_file}},
        {"store", {"StoreData64", store_data}},
        {"fetch", {"FetchData64", fetch_data}},
        {"stat", {"FetchStatus", fetch_status}},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(command, known[i].command) == 0) return &known[i].procedure;
    }
    fail("no such command", command);
}
