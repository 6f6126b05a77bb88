#include "protocol/rx/afs_statuses.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace rpcscope::protocol::afs {
namespace {

constexpr std::int32_t first_rxgk_code = 1233242880;

/// OpenAFS numbers each of its error tables consecutively from a base.
template <std::size_t Size>
// NOLINTNEXTLINE(*-avoid-c-arrays): only a C array takes its size from a braced list.
constexpr std::array<StatusName, Size> counted_from(std::int32_t code, const char* const (&names)[Size]) {
    std::array<StatusName, Size> table{};
    auto entry = table.begin();
    for (const char* name : names) *entry++ = {code++, name};
    return table;
}

template <std::size_t... Sizes>
constexpr auto joined(const std::array<StatusName, Sizes>&... tables) {
    std::array<StatusName, (Sizes + ...)> all{};
    auto end = all.begin();
    ((end = std::copy(tables.begin(), tables.end(), end)), ...);
    return all;
}

// clang-format off
constexpr auto statuses = joined(
    counted_from(0, {"OK"}),
    // Rx itself.
    counted_from(-8, {
        "RX_MSGSIZE", "RX_ADDRINUSE", "RX_USER_ABORT", "RX_PROTOCOL_ERROR", "RX_EOF", "RX_CALL_TIMEOUT",
        "RX_INVALID_OPERATION", "RX_CALL_DEAD",
    }),
    // The stubs that rxgen writes.
    counted_from(-457, {
        "RXGEN_CC_XDRFREE", "RXGEN_SS_XDRFREE", "RXGEN_OPCODE", "RXGEN_DECODE", "RXGEN_SS_UNMARSHAL",
        "RXGEN_SS_MARSHAL", "RXGEN_CC_UNMARSHAL", "RXGEN_CC_MARSHAL",
    }),
    // The server's own errno, sent to a client that does not ask for unified codes. These are Linux's.
    counted_from(1, {
        "EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF", "ECHILD", "EAGAIN",
        "ENOMEM", "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV", "ENODEV", "ENOTDIR", "EISDIR",
        "EINVAL", "ENFILE", "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG", "ENOSPC", "ESPIPE", "EROFS", "EMLINK",
        "EPIPE", "EDOM", "ERANGE", "EDEADLK", "ENAMETOOLONG", "ENOLCK", "ENOSYS", "ENOTEMPTY", "ELOOP",
    }),
    counted_from(122, {"EDQUOT"}),
    // The volume package. Its codes hide the errno values that they overlap.
    counted_from(101, {
        "VSALVAGE", "VNOVNODE", "VNOVOL", "VVOLEXISTS", "VNOSERVICE", "VOFFLINE", "VONLINE", "VDISKFULL",
        "VOVERQUOTA", "VBUSY", "VMOVED", "VIO", "VSALVAGING",
    }),
    counted_from(120, {"VRESTRICTED"}),
    counted_from(-100, {"VRESTARTING"}),
    // Unified codes: errno values that are the same on every system.
    counted_from(49733376, {
        "UAEPERM", "UAENOENT", "UAESRCH", "UAEINTR", "UAEIO", "UAENXIO", "UAE2BIG", "UAENOEXEC", "UAEBADF",
        "UAECHILD", "UAEAGAIN", "UAENOMEM", "UAEACCES", "UAEFAULT", "UAENOTBLK", "UAEBUSY", "UAEEXIST",
        "UAEXDEV", "UAENODEV", "UAENOTDIR", "UAEISDIR", "UAEINVAL", "UAENFILE", "UAEMFILE", "UAENOTTY",
        "UAETXTBSY", "UAEFBIG", "UAENOSPC", "UAESPIPE", "UAEROFS", "UAEMLINK", "UAEPIPE", "UAEDOM",
        "UAERANGE", "UAEDEADLK", "UAENAMETOOLONG", "UAENOLCK", "UAENOSYS", "UAENOTEMPTY", "UAELOOP",
        "UAEWOULDBLOCK", "UAENOMSG", "UAEIDRM", "UAECHRNG", "UAEL2NSYNC", "UAEL3HLT", "UAEL3RST", "UAELNRNG",
        "UAEUNATCH", "UAENOCSI", "UAEL2HLT", "UAEBADE", "UAEBADR", "UAEXFULL", "UAENOANO", "UAEBADRQC",
        "UAEBADSLT", "UAEBFONT", "UAENOSTR", "UAENODATA", "UAETIME", "UAENOSR", "UAENONET", "UAENOPKG",
        "UAEREMOTE", "UAENOLINK", "UAEADV", "UAESRMNT", "UAECOMM", "UAEPROTO", "UAEMULTIHOP", "UAEDOTDOT",
        "UAEBADMSG", "UAEOVERFLOW", "UAENOTUNIQ", "UAEBADFD", "UAEREMCHG", "UAELIBACC", "UAELIBBAD",
        "UAELIBSCN", "UAELIBMAX", "UAELIBEXEC", "UAEILSEQ", "UAERESTART", "UAESTRPIPE", "UAEUSERS",
        "UAENOTSOCK", "UAEDESTADDRREQ", "UAEMSGSIZE", "UAEPROTOTYPE", "UAENOPROTOOPT", "UAEPROTONOSUPPORT",
        "UAESOCKTNOSUPPORT", "UAEOPNOTSUPP", "UAEPFNOSUPPORT", "UAEAFNOSUPPORT", "UAEADDRINUSE",
        "UAEADDRNOTAVAIL", "UAENETDOWN", "UAENETUNREACH", "UAENETRESET", "UAECONNABORTED", "UAECONNRESET",
        "UAENOBUFS", "UAEISCONN", "UAENOTCONN", "UAESHUTDOWN", "UAETOOMANYREFS", "UAETIMEDOUT",
        "UAECONNREFUSED", "UAEHOSTDOWN", "UAEHOSTUNREACH", "UAEALREADY", "UAEINPROGRESS", "UAESTALE",
        "UAEUCLEAN", "UAENOTNAM", "UAENAVAIL", "UAEISNAM", "UAEREMOTEIO", "UAEDQUOT", "UAENOMEDIUM",
        "UAEMEDIUMTYPE",
    }),
    // rxkad.
    counted_from(19270400, {
        "RXKADINCONSISTENCY", "RXKADPACKETSHORT", "RXKADLEVELFAIL", "RXKADTICKETLEN", "RXKADOUTOFSEQUENCE",
        "RXKADNOAUTH", "RXKADBADKEY", "RXKADBADTICKET", "RXKADUNKNOWNKEY", "RXKADEXPIRED", "RXKADSEALEDINCON",
        "RXKADDATALEN", "RXKADILLEGALLEVEL",
    }),
    // rxgk.
    counted_from(first_rxgk_code, {
        "RXGK_INCONSISTENCY", "RXGK_PACKETSHORT", "RXGK_BADCHALLENGE", "RXGK_BADETYPE", "RXGK_BADLEVEL",
        "RXGK_BADKEYNO", "RXGK_EXPIRED", "RXGK_NOTAUTH", "RXGK_BAD_TOKEN", "RXGK_SEALED_INCON",
        "RXGK_DATA_LEN", "RXGK_BAD_QOP",
    }),
    // Ubik.
    counted_from(5376, {
        "UNOQUORUM", "UNOTSYNC", "UNHOSTS", "UIOERROR", "UINTERNAL", "USYNC", "UNOENT", "UBADLOCK", "UBADLOG",
        "UBADHOST", "UBADTYPE", "UTWOENDS", "UDONE", "UNOSERVERS", "UEOF", "ULOGIO", "UBADFAM", "UBADCELL",
        "UBADSECGRP", "UBADGROUP", "UBADUUID", "UNOMEM", "UNOTMEMBER", "UNBINDINGS", "UBADPRINNAME", "UPIPE",
        "UDEADLOCK", "UEXCEPTION", "UTPQFAIL", "USKEWED", "UNOLOCK", "UNOACCESS", "UNOSPC", "UBADPATH",
        "UBADF", "UREINITIALIZE", "UMUTEXINIT", "UMUTEXDESTROY",
    }),
    // bosserver.
    counted_from(39424, {
        "BZNOTACTIVE", "BZNOENT", "BZBUSY", "BZEXISTS", "BZNOCREATE", "BZDOM", "BZACCESS", "BZSYNTAX", "BZIO",
        "BZNET", "BZBADTYPE", "BZKEYINUSE", "BZENCREQ",
    }),
    // ptserver.
    counted_from(267264, {
        "PREXIST", "PRIDEXIST", "PRNOIDS", "PRDBFAIL", "PRNOENT", "PRPERM", "PRNOTGROUP", "PRNOTUSER",
        "PRBADNAM", "PRBADARG", "PRNOMORE", "PRDBBAD", "PRGROUPEMPTY", "PRINCONSISTENT", "PRDBADDR",
        "PRTOOMANY", "PRNOMEM", "PRINTERNAL", "PRNAMETOOLONG",
    }),
    // vlserver.
    counted_from(363520, {
        "VL_IDEXIST", "VL_IO", "VL_NAMEEXIST", "VL_CREATEFAIL", "VL_NOENT", "VL_EMPTY", "VL_ENTDELETED",
        "VL_BADNAME", "VL_BADINDEX", "VL_BADVOLTYPE", "VL_BADSERVER", "VL_BADPARTITION", "VL_REPSFULL",
        "VL_NOREPSERVER", "VL_DUPREPSERVER", "VL_RWNOTFOUND", "VL_BADREFCOUNT", "VL_SIZEEXCEEDED",
        "VL_BADENTRY", "VL_BADVOLIDBUMP", "VL_IDALREADYHASHED", "VL_ENTRYLOCKED", "VL_BADVOLOPER",
        "VL_BADRELLOCKTYPE", "VL_RERELEASE", "VL_BADSERVERFLAG", "VL_PERM", "VL_NOMEM", "VL_BADVERSION",
        "VL_INDEXERANGE", "VL_MULTIPADDR", "VL_BADMASK", "VL_DBBAD",
    }),
    // volserver.
    counted_from(1492325120, {
        "VOLSERTRELE_ERROR", "VOLSERNO_OP", "VOLSERREAD_DUMPERROR", "VOLSERDUMPERROR", "VOLSERATTACH_ERROR",
        "VOLSERILLEGAL_PARTITION", "VOLSERDETACH_ERROR", "VOLSERBAD_ACCESS", "VOLSERVLDB_ERROR",
        "VOLSERBADNAME", "VOLSERVOLMOVED", "VOLSERBADOP", "VOLSERBADRELEASE", "VOLSERVOLBUSY",
        "VOLSERNO_MEMORY", "VOLSERNOVOL", "VOLSERMULTIRWVOL", "VOLSERFAILEDOP",
    }));

constexpr auto yfs_rxgk_statuses = counted_from(first_rxgk_code, {
    "RXGK_INCONSISTENCY", "RXGK_PACKETSHORT", "RXGK_BADCHALLENGE", "RXGK_SEALEDINCON", "RXGK_NOTAUTH",
    "RXGK_EXPIRED", "RXGK_BADLEVEL", "RXGK_BADKEYNO", "RXGK_NOTRXGK", "RXGK_UNSUPPORTED", "RXGK_GSSERROR",
});
// clang-format on

}  // namespace

std::span<const StatusName> status_names() {
    return statuses;
}

std::span<const StatusName> yfs_rxgk_status_names() {
    return yfs_rxgk_statuses;
}

bool is_rxgk_code(std::int32_t code) {
    constexpr std::int32_t codes_in_a_table = 256;
    return code >= first_rxgk_code && code < first_rxgk_code + codes_in_a_table;
}

}  // namespace rpcscope::protocol::afs
