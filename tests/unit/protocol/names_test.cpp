#include "protocol/names.h"

#include <gtest/gtest.h>

#include "unit/protocol/checked_decode.h"

namespace rpcscope::test {
namespace {

using Table = Status::Table;

std::string full_name(const Procedure& called) {
    return program_name(called) + " " + procedure_name(called);
}

// A row that is missing or doubled anywhere in a table moves its last name.
TEST(Names, EachVersionEndsAtItsLastProcedure) {
    const std::vector<std::pair<Procedure, std::string>> last = {
        {procedure(program::nfs, 2, 17), "nfs STATFS"},
        {procedure(program::nfs, 3, 21), "nfs COMMIT"},
        {procedure(program::nfs, 4, 1), "nfs COMPOUND"},
        {procedure(program::mount, 1, 6), "mount EXPORTALL"},
        {procedure(program::mount, 2, 7), "mount PATHCONF"},
        {procedure(program::mount, 3, 5), "mount EXPORT"},
        {procedure(program::nlm, 1, 15), "nlm GRANTED_RES"},
        {procedure(program::nlm, 3, 23), "nlm FREE_ALL"},
        {procedure(program::nlm, 4, 23), "nlm FREE_ALL"},
        {procedure(program::nsm, 1, 6), "nsm NOTIFY"},
        {procedure(program::rpcbind, 2, 5), "rpcbind CALLIT"},
        {procedure(program::rpcbind, 3, 8), "rpcbind TADDR2UADDR"},
        {procedure(program::rpcbind, 4, 12), "rpcbind GETSTAT"},
        {procedure(program::rquota, 2, 4), "rquota SETACTIVEQUOTA"},
        {procedure(program::nfsacl, 2, 5), "nfsacl GETXATTRDIR"},
        {procedure(program::nfsacl, 3, 3), "nfsacl GETXATTRDIR"},
    };
    for (auto [called, name] : last) {
        EXPECT_EQ(full_name(called), name);
        ++called.number;
        EXPECT_EQ(procedure_name(called), std::to_string(called.number)) << name;
    }
}

TEST(Names, UnknownNumberIsItsOwnName) {
    EXPECT_EQ(full_name(procedure(program::unknown, 1, 17)), "400123 17");
    EXPECT_EQ(full_name(procedure(program::nfs, 9, 1)), "nfs 1");
    EXPECT_EQ(full_name(procedure(program::nlm, 4, 17)), "nlm 17");
    EXPECT_EQ(operation_name(procedure(program::nfs, 4, 1), 76), "76");
    EXPECT_EQ(status_name({Table::nfs3, 12345}), "12345");
    EXPECT_TRUE(is_error({Table::nfs3, 12345}));
}

TEST(Names, StatusThatWasNotReadIsNoError) {
    EXPECT_FALSE(status_name({}));
    EXPECT_FALSE(is_error({}));
    EXPECT_EQ(status_name({Table::unknown}), "(unknown)");
    EXPECT_FALSE(is_error({Table::unknown}));
}

TEST(Names, ZeroIsNotAlwaysSuccess) {
    for (const Table table : {Table::rpc_reject, Table::rpc_auth, Table::rquota})
        EXPECT_TRUE(is_error({table, 0}));
}

TEST(Names, Nfs4StatusesFollowTheRfcs) {
    EXPECT_EQ(status_name({Table::nfs4, 10030}), "NFS4ERR_RESTOREFH");
    EXPECT_EQ(status_name({Table::nfs4, 10057}), "NFS4ERR_BACK_CHAN_BUSY");
    EXPECT_EQ(status_name({Table::nfs4, 10096}), "NFS4ERR_XATTR2BIG");
}

}  // namespace
}  // namespace rpcscope::test
