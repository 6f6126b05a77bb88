#include "protocol/statuses.h"

#include <array>

#include "protocol/rx/afs_statuses.h"

namespace rpcscope::protocol {
namespace {

// RFC 5531.
constexpr auto rpc_accept = std::to_array<StatusName>({
    {0, "SUCCESS"},
    {1, "PROG_UNAVAIL"},
    {2, "PROG_MISMATCH"},
    {3, "PROC_UNAVAIL"},
    {4, "GARBAGE_ARGS"},
    {5, "SYSTEM_ERR"},
});

constexpr auto rpc_reject = std::to_array<StatusName>({{0, "RPC_MISMATCH"}, {1, "AUTH_ERROR"}});

// RFC 5531, and RFC 7861 from 15 on.
constexpr auto rpc_auth = std::to_array<StatusName>({
    {0, "AUTH_OK"},
    {1, "AUTH_BADCRED"},
    {2, "AUTH_REJECTEDCRED"},
    {3, "AUTH_BADVERF"},
    {4, "AUTH_REJECTEDVERF"},
    {5, "AUTH_TOOWEAK"},
    {6, "AUTH_INVALIDRESP"},
    {7, "AUTH_FAILED"},
    {8, "AUTH_KERB_GENERIC"},
    {9, "AUTH_TIMEEXPIRE"},
    {10, "AUTH_TKT_FILE"},
    {11, "AUTH_DECODE"},
    {12, "AUTH_NET_ADDR"},
    {13, "RPCSEC_GSS_CREDPROBLEM"},
    {14, "RPCSEC_GSS_CTXPROBLEM"},
    {15, "RPCSEC_GSS_INNER_CREDPROBLEM"},
    {16, "RPCSEC_GSS_LABEL_PROBLEM"},
    {17, "RPCSEC_GSS_PRIVILEGE_PROBLEM"},
    {18, "RPCSEC_GSS_UNKNOWN_MESSAGE"},
});

// RFC 1094, and the few other error numbers that servers send.
constexpr auto nfs2 = std::to_array<StatusName>({
    {0, "NFS_OK"},           {1, "NFSERR_PERM"},       {2, "NFSERR_NOENT"},
    {5, "NFSERR_IO"},        {6, "NFSERR_NXIO"},       {13, "NFSERR_ACCES"},
    {17, "NFSERR_EXIST"},    {18, "NFSERR_XDEV"},      {19, "NFSERR_NODEV"},
    {20, "NFSERR_NOTDIR"},   {21, "NFSERR_ISDIR"},     {22, "NFSERR_INVAL"},
    {27, "NFSERR_FBIG"},     {28, "NFSERR_NOSPC"},     {30, "NFSERR_ROFS"},
    {31, "NFSERR_MLINK"},    {45, "NFSERR_OPNOTSUPP"}, {63, "NFSERR_NAMETOOLONG"},
    {66, "NFSERR_NOTEMPTY"}, {69, "NFSERR_DQUOT"},     {70, "NFSERR_STALE"},
    {71, "NFSERR_REMOTE"},   {99, "NFSERR_WFLUSH"},
});

// RFC 1813.
constexpr auto nfs3 = std::to_array<StatusName>({
    {0, "NFS3_OK"},
    {1, "NFS3ERR_PERM"},
    {2, "NFS3ERR_NOENT"},
    {5, "NFS3ERR_IO"},
    {6, "NFS3ERR_NXIO"},
    {13, "NFS3ERR_ACCES"},
    {17, "NFS3ERR_EXIST"},
    {18, "NFS3ERR_XDEV"},
    {19, "NFS3ERR_NODEV"},
    {20, "NFS3ERR_NOTDIR"},
    {21, "NFS3ERR_ISDIR"},
    {22, "NFS3ERR_INVAL"},
    {27, "NFS3ERR_FBIG"},
    {28, "NFS3ERR_NOSPC"},
    {30, "NFS3ERR_ROFS"},
    {31, "NFS3ERR_MLINK"},
    {63, "NFS3ERR_NAMETOOLONG"},
    {66, "NFS3ERR_NOTEMPTY"},
    {69, "NFS3ERR_DQUOT"},
    {70, "NFS3ERR_STALE"},
    {71, "NFS3ERR_REMOTE"},
    {10001, "NFS3ERR_BADHANDLE"},
    {10002, "NFS3ERR_NOT_SYNC"},
    {10003, "NFS3ERR_BAD_COOKIE"},
    {10004, "NFS3ERR_NOTSUPP"},
    {10005, "NFS3ERR_TOOSMALL"},
    {10006, "NFS3ERR_SERVERFAULT"},
    {10007, "NFS3ERR_BADTYPE"},
    {10008, "NFS3ERR_JUKEBOX"},
});

// RFCs 7530, 8881, 7862 and 8276.
constexpr auto nfs4_statuses = std::to_array<StatusName>({
    {0, "NFS4_OK"},
    {1, "NFS4ERR_PERM"},
    {2, "NFS4ERR_NOENT"},
    {5, "NFS4ERR_IO"},
    {6, "NFS4ERR_NXIO"},
    {13, "NFS4ERR_ACCESS"},
    {17, "NFS4ERR_EXIST"},
    {18, "NFS4ERR_XDEV"},
    {20, "NFS4ERR_NOTDIR"},
    {21, "NFS4ERR_ISDIR"},
    {22, "NFS4ERR_INVAL"},
    {27, "NFS4ERR_FBIG"},
    {28, "NFS4ERR_NOSPC"},
    {30, "NFS4ERR_ROFS"},
    {31, "NFS4ERR_MLINK"},
    {63, "NFS4ERR_NAMETOOLONG"},
    {66, "NFS4ERR_NOTEMPTY"},
    {69, "NFS4ERR_DQUOT"},
    {70, "NFS4ERR_STALE"},
    {10001, "NFS4ERR_BADHANDLE"},
    {10003, "NFS4ERR_BAD_COOKIE"},
    {10004, "NFS4ERR_NOTSUPP"},
    {10005, "NFS4ERR_TOOSMALL"},
    {10006, "NFS4ERR_SERVERFAULT"},
    {10007, "NFS4ERR_BADTYPE"},
    {10008, "NFS4ERR_DELAY"},
    {10009, "NFS4ERR_SAME"},
    {10010, "NFS4ERR_DENIED"},
    {10011, "NFS4ERR_EXPIRED"},
    {10012, "NFS4ERR_LOCKED"},
    {10013, "NFS4ERR_GRACE"},
    {10014, "NFS4ERR_FHEXPIRED"},
    {10015, "NFS4ERR_SHARE_DENIED"},
    {10016, "NFS4ERR_WRONGSEC"},
    {10017, "NFS4ERR_CLID_INUSE"},
    {10018, "NFS4ERR_RESOURCE"},
    {10019, "NFS4ERR_MOVED"},
    {10020, "NFS4ERR_NOFILEHANDLE"},
    {10021, "NFS4ERR_MINOR_VERS_MISMATCH"},
    {10022, "NFS4ERR_STALE_CLIENTID"},
    {10023, "NFS4ERR_STALE_STATEID"},
    {10024, "NFS4ERR_OLD_STATEID"},
    {10025, "NFS4ERR_BAD_STATEID"},
    {10026, "NFS4ERR_BAD_SEQID"},
    {10027, "NFS4ERR_NOT_SAME"},
    {10028, "NFS4ERR_LOCK_RANGE"},
    {10029, "NFS4ERR_SYMLINK"},
    {10030, "NFS4ERR_RESTOREFH"},
    {10031, "NFS4ERR_LEASE_MOVED"},
    {10032, "NFS4ERR_ATTRNOTSUPP"},
    {10033, "NFS4ERR_NO_GRACE"},
    {10034, "NFS4ERR_RECLAIM_BAD"},
    {10035, "NFS4ERR_RECLAIM_CONFLICT"},
    {10036, "NFS4ERR_BADXDR"},
    {10037, "NFS4ERR_LOCKS_HELD"},
    {10038, "NFS4ERR_OPENMODE"},
    {10039, "NFS4ERR_BADOWNER"},
    {10040, "NFS4ERR_BADCHAR"},
    {10041, "NFS4ERR_BADNAME"},
    {10042, "NFS4ERR_BAD_RANGE"},
    {10043, "NFS4ERR_LOCK_NOTSUPP"},
    {10044, "NFS4ERR_OP_ILLEGAL"},
    {10045, "NFS4ERR_DEADLOCK"},
    {10046, "NFS4ERR_FILE_OPEN"},
    {10047, "NFS4ERR_ADMIN_REVOKED"},
    {10048, "NFS4ERR_CB_PATH_DOWN"},
    {10049, "NFS4ERR_BADIOMODE"},
    {10050, "NFS4ERR_BADLAYOUT"},
    {10051, "NFS4ERR_BAD_SESSION_DIGEST"},
    {10052, "NFS4ERR_BADSESSION"},
    {10053, "NFS4ERR_BADSLOT"},
    {10054, "NFS4ERR_COMPLETE_ALREADY"},
    {10055, "NFS4ERR_CONN_NOT_BOUND_TO_SESSION"},
    {10056, "NFS4ERR_DELEG_ALREADY_WANTED"},
    {10057, "NFS4ERR_BACK_CHAN_BUSY"},
    {10058, "NFS4ERR_LAYOUTTRYLATER"},
    {10059, "NFS4ERR_LAYOUTUNAVAILABLE"},
    {10060, "NFS4ERR_NOMATCHING_LAYOUT"},
    {10061, "NFS4ERR_RECALLCONFLICT"},
    {10062, "NFS4ERR_UNKNOWN_LAYOUTTYPE"},
    {10063, "NFS4ERR_SEQ_MISORDERED"},
    {10064, "NFS4ERR_SEQUENCE_POS"},
    {10065, "NFS4ERR_REQ_TOO_BIG"},
    {10066, "NFS4ERR_REP_TOO_BIG"},
    {10067, "NFS4ERR_REP_TOO_BIG_TO_CACHE"},
    {10068, "NFS4ERR_RETRY_UNCACHED_REP"},
    {10069, "NFS4ERR_UNSAFE_COMPOUND"},
    {10070, "NFS4ERR_TOO_MANY_OPS"},
    {10071, "NFS4ERR_OP_NOT_IN_SESSION"},
    {10072, "NFS4ERR_HASH_ALG_UNSUPP"},
    {10074, "NFS4ERR_CLIENTID_BUSY"},
    {10075, "NFS4ERR_PNFS_IO_HOLE"},
    {10076, "NFS4ERR_SEQ_FALSE_RETRY"},
    {10077, "NFS4ERR_BAD_HIGH_SLOT"},
    {10078, "NFS4ERR_DEADSESSION"},
    {10079, "NFS4ERR_ENCR_ALG_UNSUPP"},
    {10080, "NFS4ERR_PNFS_NO_LAYOUT"},
    {10081, "NFS4ERR_NOT_ONLY_OP"},
    {10082, "NFS4ERR_WRONG_CRED"},
    {10083, "NFS4ERR_WRONG_TYPE"},
    {10084, "NFS4ERR_DIRDELEG_UNAVAIL"},
    {10085, "NFS4ERR_REJECT_DELEG"},
    {10086, "NFS4ERR_RETURNCONFLICT"},
    {10087, "NFS4ERR_DELEG_REVOKED"},
    {10088, "NFS4ERR_PARTNER_NOTSUPP"},
    {10089, "NFS4ERR_PARTNER_NO_AUTH"},
    {10090, "NFS4ERR_UNION_NOTSUPP"},
    {10091, "NFS4ERR_OFFLOAD_DENIED"},
    {10092, "NFS4ERR_WRONG_LFS"},
    {10093, "NFS4ERR_BADLABEL"},
    {10094, "NFS4ERR_OFFLOAD_NO_REQS"},
    {10095, "NFS4ERR_NOXATTR"},
    {10096, "NFS4ERR_XATTR2BIG"},
});

// RFC 1813. Versions 1 and 2 return a Unix error number, and those agree with these.
constexpr auto mount = std::to_array<StatusName>({
    {0, "MNT3_OK"},
    {1, "MNT3ERR_PERM"},
    {2, "MNT3ERR_NOENT"},
    {5, "MNT3ERR_IO"},
    {13, "MNT3ERR_ACCES"},
    {20, "MNT3ERR_NOTDIR"},
    {22, "MNT3ERR_INVAL"},
    {63, "MNT3ERR_NAMETOOLONG"},
    {10004, "MNT3ERR_NOTSUPP"},
    {10006, "MNT3ERR_SERVERFAULT"},
});

constexpr auto nlm = std::to_array<StatusName>({
    {0, "NLM_GRANTED"},
    {1, "NLM_DENIED"},
    {2, "NLM_DENIED_NOLOCKS"},
    {3, "NLM_BLOCKED"},
    {4, "NLM_DENIED_GRACE_PERIOD"},
    {5, "NLM_DEADLCK"},
});

constexpr auto nlm4 = std::to_array<StatusName>({
    {0, "NLM4_GRANTED"},
    {1, "NLM4_DENIED"},
    {2, "NLM4_DENIED_NOLOCKS"},
    {3, "NLM4_BLOCKED"},
    {4, "NLM4_DENIED_GRACE_PERIOD"},
    {5, "NLM4_DEADLCK"},
    {6, "NLM4_ROFS"},
    {7, "NLM4_STALE_FH"},
    {8, "NLM4_FBIG"},
    {9, "NLM4_FAILED"},
});

constexpr auto nsm = std::to_array<StatusName>({{0, "STAT_SUCC"}, {1, "STAT_FAIL"}});

constexpr auto rquota = std::to_array<StatusName>({{1, "Q_OK"}, {2, "Q_NOQUOTA"}, {3, "Q_EPERM"}});

}  // namespace

StatusTable status_table(Status::Table table) {
    using Table = Status::Table;
    switch (table) {
        case Table::none:
        case Table::unknown: break;
        case Table::rpc_accept: return {rpc_accept};
        case Table::rpc_reject: return {rpc_reject, std::nullopt};
        case Table::rpc_auth: return {rpc_auth, std::nullopt};
        case Table::nfs2: return {nfs2};
        case Table::nfs3: return {nfs3};
        case Table::nfs4: return {nfs4_statuses};
        case Table::mount: return {mount};
        case Table::nlm: return {nlm};
        case Table::nlm4: return {nlm4};
        case Table::nsm: return {nsm};
        case Table::rquota: return {rquota, 1};
        case Table::rx: return {afs::status_names()};
        case Table::yfs_rxgk: return {afs::yfs_rxgk_status_names()};
    }
    return {};
}

}  // namespace rpcscope::protocol
