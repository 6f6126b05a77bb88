// afs_client create|store|fetch|stat|mix --server=ADDRESS --fid=VOLUME.VNODE.UNIQUE [OPTION...]
//
// With mix, each thread takes turns at stat, fetch and store, and at each --fid.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "../bench/progress.h"
#include "openafs.h"

enum { max_threads = 64, max_fids = 16 };

struct Options {
    const char* command;
    uint32_t server;        // --server, in network order
    uint32_t source;        // --source: the client's own address, in network order
    AFSFid fid;             // --fid: the file, or the directory to create one in
    AFSFid fids[max_fids];  // Every --fid
    int fid_count;
    char* name;                    // --name: of the file to create; further ones get a number
    int64_t bytes;                 // --bytes: to store or fetch in each call
    int64_t stop_after;            // --stop-after: the process stops itself this many bytes into a transfer
    int calls;                     // --calls: made by each thread
    int threads;                   // --threads: each has its own connection
    int rxkad_level;               // --rxkad=clear|auth|crypt; negative without one
    struct ktc_encryptionKey key;  // --key: the cell's, in hexadecimal, for --rxkad
    bool jumbograms;               // --jumbograms
    bool keep_callbacks;           // --keep-callbacks: exit without giving them up, as a crashed client does
    struct Progress* progress;     // --progress=FILE: count calls there, and go on until told to stop
};

// Exits with status 2 on wrong usage.
struct Options parse_options(int argc, char** argv);

_Noreturn void fail(const char* cause, const char* subject);
