#include "options.h"

#include <arpa/inet.h>
#include <endian.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail(const char* cause, const char* subject) {
    fprintf(stderr, "afs_client: %s: %s\n", cause, subject);
    exit(2);
}

static uint32_t parse_address(const char* text) {
    struct in_addr address;
    if (inet_pton(AF_INET, text, &address) != 1) fail("not an IPv4 address", text);
    return address.s_addr;
}

// Reads a number that ends at the terminator, and moves past both.
static uint64_t take_number(const char** text, char terminator, int base, uint64_t max) {
    char* end = NULL;
    const uint64_t value = strtoull(*text, &end, base);
    if (end == *text || *end != terminator || value > max) fail("not a number in range", *text);
    *text = end + 1;
    return value;
}

static int64_t parse_count(const char* text, int64_t max) {
    return (int64_t)take_number(&text, '\0', 10, max);
}

static AFSFid parse_fid(const char* text) {
    AFSFid fid;
    fid.Volume = take_number(&text, '.', 10, UINT32_MAX);
    fid.Vnode = take_number(&text, '.', 10, UINT32_MAX);
    fid.Unique = take_number(&text, '\0', 10, UINT32_MAX);
    return fid;
}

static struct ktc_encryptionKey parse_key(const char* text) {
    const union {
        uint64_t number;
        struct ktc_encryptionKey key;
    } both = {.number = htobe64(take_number(&text, '\0', 16, UINT64_MAX))};
    return both.key;
}

static int parse_level(const char* text) {
    if (strcmp(text, "clear") == 0) return rxkad_clear;
    if (strcmp(text, "auth") == 0) return rxkad_auth;
    if (strcmp(text, "crypt") == 0) return rxkad_crypt;
    fail("not an rxkad level", text);
}

struct Options parse_options(int argc, char** argv) {
    static const struct option known[] = {
        {"server", required_argument, NULL, 's'},   {"source", required_argument, NULL, 'o'},
        {"fid", required_argument, NULL, 'f'},      {"name", required_argument, NULL, 'n'},
        {"bytes", required_argument, NULL, 'b'},    {"stop-after", required_argument, NULL, 'p'},
        {"calls", required_argument, NULL, 'c'},    {"threads", required_argument, NULL, 't'},
        {"rxkad", required_argument, NULL, 'r'},    {"key", required_argument, NULL, 'k'},
        {"jumbograms", no_argument, NULL, 'j'},     {"keep-callbacks", no_argument, NULL, 'K'},
        {"progress", required_argument, NULL, 'P'}, {NULL},
    };
    struct Options options = {.name = "", .calls = 1, .threads = 1, .rxkad_level = -1};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (letter) {
            case 's': options.server = parse_address(optarg); break;
            case 'o': options.source = parse_address(optarg); break;
            case 'f':
                if (options.fid_count == max_fids) fail("too many files", optarg);
                options.fid = options.fids[options.fid_count++] = parse_fid(optarg);
                break;
            case 'n': options.name = optarg; break;
            case 'b': options.bytes = parse_count(optarg, INT64_MAX); break;
            case 'p': options.stop_after = parse_count(optarg, INT64_MAX); break;
            case 'c': options.calls = (int)parse_count(optarg, INT_MAX); break;
            case 't': options.threads = (int)parse_count(optarg, max_threads); break;
            case 'r': options.rxkad_level = parse_level(optarg); break;
            case 'k': options.key = parse_key(optarg); break;
            case 'j': options.jumbograms = true; break;
            case 'K': options.keep_callbacks = true; break;
            case 'P': options.progress = progress_open(optarg); break;
            default: fail("wrong usage", "options.h lists the options");
        }
    }
    if (optind != argc - 1 || !options.server || !options.fid.Volume) {
        fail("wrong usage", "it takes one command, --server and --fid");
    }
    options.command = argv[optind];
    return options;
}
