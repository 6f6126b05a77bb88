#include "protocol/rx/afs_services.h"

#include <algorithm>
#include <array>

namespace rpcscope::protocol::afs {
namespace {

using enum VolumeArgument;

// The names and numbers of OpenAFS's interface files (*.xg), and of OpenAFS-OSD's for rxosd.
// Since 1.8.14 those call 134 OldStoreACL. It keeps its name here, as older peers have no other StoreACL.
// clang-format off
constexpr auto fileserver = std::to_array<OpcodeInfo>({
    {130, "FetchData", fid}, {131, "FetchACL", fid}, {132, "FetchStatus", fid}, {133, "StoreData", fid},
    {134, "StoreACL", fid}, {135, "StoreStatus", fid}, {136, "RemoveFile", fid}, {137, "CreateFile", fid},
    {138, "Rename", fid}, {139, "Symlink", fid}, {140, "Link", fid}, {141, "MakeDir", fid},
    {142, "RemoveDir", fid}, {143, "OldSetLock", fid}, {144, "OldExtendLock", fid},
    {145, "OldReleaseLock", fid}, {146, "GetStatistics"}, {147, "GiveUpCallBacks", fid_list},
    {148, "GetVolumeInfo"}, {149, "GetVolumeStatus", first}, {150, "SetVolumeStatus", first},
    {151, "GetRootVolume"}, {152, "CheckToken"}, {153, "GetTime"}, {154, "NGetVolumeInfo"},
    {155, "BulkStatus", fid_list}, {156, "SetLock", fid}, {157, "ExtendLock", fid}, {158, "ReleaseLock", fid},
    {159, "XStatsVersion"}, {160, "GetXStats"}, {161, "Lookup", fid}, {162, "FlushCPS"},
    {163, "DFSSymlink", fid}, {164, "StoreACL", fid}, {220, "FsCmd", fid},
    {65536, "InlineBulkStatus", fid_list},
    {65537, "FetchData64", fid}, {65538, "StoreData64", fid}, {65539, "GiveUpAllCallBacks"},
    {65540, "GetCapabilities"}, {65541, "CallBackRxConnAddr"}, {65542, "GetStatistics64"},
});

constexpr auto cache_manager = std::to_array<OpcodeInfo>({
    {204, "CallBack"}, {205, "InitCallBackState"}, {206, "Probe"}, {207, "GetLock"}, {208, "GetCE"},
    {209, "XStatsVersion"}, {210, "GetXStats"}, {211, "InitCallBackState2"}, {212, "WhoAreYou"},
    {213, "InitCallBackState3"}, {214, "ProbeUuid"}, {215, "GetServerPrefs"}, {216, "GetCellServDB"},
    {217, "GetLocalCell"}, {218, "GetCacheConfig"}, {65536, "GetCE64"}, {65537, "GetCellByNum"},
    {65538, "TellMeAboutYourself"},
});

constexpr auto bos = std::to_array<OpcodeInfo>({
    {80, "CreateBnode"}, {81, "DeleteBnode"}, {82, "SetStatus"}, {83, "GetStatus"}, {84, "EnumerateInstance"},
    {85, "GetInstanceInfo"}, {86, "GetInstanceParm"}, {87, "AddSUser"}, {88, "DeleteSUser"},
    {89, "ListSUsers"}, {90, "ListKeys"}, {91, "AddKey"}, {92, "DeleteKey"}, {93, "SetCellName"},
    {94, "GetCellName"}, {95, "GetCellHost"}, {96, "AddCellHost"}, {97, "DeleteCellHost"}, {98, "SetTStatus"},
    {99, "ShutdownAll"}, {100, "RestartAll"}, {101, "StartupAll"}, {102, "SetNoAuthFlag"}, {103, "ReBozo"},
    {104, "Restart"}, {105, "Install"}, {106, "UnInstall"}, {107, "GetDates"}, {108, "Exec"}, {109, "Prune"},
    {110, "SetRestartTime"}, {111, "GetRestartTime"}, {112, "GetLog"}, {113, "WaitAll"},
    {114, "GetInstanceStrings"}, {115, "GetRestrictedMode"}, {116, "SetRestrictedMode"},
});

constexpr auto volser = std::to_array<OpcodeInfo>({
    {100, "CreateVolume", created_volume}, {101, "DeleteVolume", transaction}, {102, "Restore", transaction},
    {103, "Forward", transaction}, {104, "EndTrans", ended_transaction}, {105, "Clone", transaction},
    {106, "SetFlags", transaction}, {107, "GetFlags", transaction}, {108, "TransCreate", opened_volume},
    {109, "Dump", transaction}, {110, "GetNthVolume"}, {111, "SetForwarding", transaction},
    {112, "GetName", transaction}, {113, "GetStatus", transaction}, {114, "SignalRestore", signalled_volume},
    {115, "ListPartitions"}, {116, "ListVolumes"}, {117, "SetIdsTypes", transaction}, {118, "Monitor"},
    {119, "PartitionInfo"}, {120, "ReClone", transaction}, {121, "ListOneVolume", second},
    {122, "NukeVolume", second}, {123, "SetDate", transaction}, {124, "XListVolumes"},
    {125, "XListOneVolume", second}, {126, "SetInfo", transaction}, {127, "XListPartitions"},
    {128, "ForwardMultiple", transaction}, {65536, "ConvertROtoRWvolume", second},
    {65537, "GetSize", transaction}, {65538, "DumpV2", transaction}, {65539, "PartitionInfo64"},
    {65547, "SplitVolume", first},
});

constexpr auto vl = std::to_array<OpcodeInfo>({
    {501, "CreateEntry"}, {502, "DeleteEntry", first}, {503, "GetEntryByID", first}, {504, "GetEntryByNameO"},
    {505, "GetNewVolumeId"}, {506, "ReplaceEntry", first}, {507, "UpdateEntry", first},
    {508, "SetLock", first}, {509, "ReleaseLock", first}, {510, "ListEntry"}, {511, "ListAttributes"},
    {512, "LinkedList"}, {513, "GetStats"}, {514, "ProbeServer"}, {515, "GetAddrs"}, {516, "ChangeAddr"},
    {517, "CreateEntryN"}, {518, "GetEntryByIDN", first}, {519, "GetEntryByNameN"},
    {520, "ReplaceEntryN", first}, {521, "ListEntryN"}, {522, "ListAttributesN"}, {523, "LinkedListN"},
    {524, "UpdateEntryByName"}, {527, "GetEntryByNameU"}, {532, "RegisterAddrs"}, {533, "GetAddrsU"},
    {534, "ListAttributesN2"},
});

constexpr auto pr = std::to_array<OpcodeInfo>({
    {500, "INewEntry"}, {501, "WhereIsIt"}, {502, "DumpEntry"}, {503, "AddToGroup"}, {504, "NameToID"},
    {505, "IDToName"}, {506, "Delete"}, {507, "RemoveFromGroup"}, {508, "GetCPS"}, {509, "NewEntry"},
    {510, "ListMax"}, {511, "SetMax"}, {512, "ListEntry"}, {513, "ChangeEntry"}, {514, "ListElements"},
    {515, "IsAMemberOf"}, {516, "SetFieldsEntry"}, {517, "ListOwned"}, {518, "GetCPS2"}, {519, "GetHostCPS"},
    {520, "UpdateEntry"}, {521, "ListEntries"}, {530, "ListSuperGroups"},
});

constexpr auto ubik_vote = std::to_array<OpcodeInfo>({
    {10000, "Beacon"}, {10001, "DebugOld"}, {10002, "SDebugOld"}, {10003, "GetSyncSite"}, {10004, "Debug"},
    {10005, "SDebug"}, {10006, "XDebug"}, {10007, "XSDebug"},
});

constexpr auto ubik_disk = std::to_array<OpcodeInfo>({
    {20000, "Begin"}, {20001, "Commit"}, {20002, "Lock"}, {20003, "Write"}, {20004, "GetVersion"},
    {20005, "GetFile"}, {20006, "SendFile"}, {20007, "Abort"}, {20008, "ReleaseLocks"}, {20009, "Truncate"},
    {20010, "Probe"}, {20011, "WriteV"}, {20012, "UpdateInterfaceAddr"}, {20013, "SetVersion"},
});

constexpr auto rxstats = std::to_array<OpcodeInfo>({
    {0, "RetrieveProcessRPCStats"}, {1, "RetrievePeerRPCStats"}, {2, "QueryProcessRPCStats"},
    {3, "QueryPeerRPCStats"}, {4, "EnableProcessRPCStats"}, {5, "EnablePeerRPCStats"},
    {6, "DisableProcessRPCStats"}, {7, "DisablePeerRPCStats"}, {8, "QueryRPCStatsVersion"},
    {9, "ClearProcessRPCStats"}, {10, "ClearPeerRPCStats"},
});

// From 100 on, the older interface, whose names end in their opcode.
constexpr auto rxosd = std::to_array<OpcodeInfo>({
    {1, "create_volume"}, {2, "remove_volume"}, {3, "volume_groups"}, {4, "create"}, {5, "incdec"},
    {6, "bulkincdec"}, {7, "listobjects"}, {8, "examine"}, {9, "write"}, {10, "CopyOnWrite"},
    {11, "truncate"}, {12, "read"}, {13, "hardlink"}, {14, "copy"}, {15, "ProbeServer"}, {16, "md5sum"},
    {17, "create_archive"}, {18, "restore_archive"}, {19, "wipe_candidates"}, {20, "fetchqueue"},
    {21, "modify_fetchq"}, {22, "Variable"}, {23, "threads"}, {24, "statistic"}, {25, "updatecounters"},
    {26, "write_to_hpss"}, {27, "read_from_hpss"}, {28, "online"}, {29, "hard_delete"},
    {100, "create_part100"}, {110, "create110"}, {115, "hardlink115"}, {121, "write121"},
    {122, "write_keep122"}, {126, "writePS126"}, {131, "read131"}, {136, "readPS136"}, {140, "truncate140"},
    {150, "incdec150"}, {152, "bulkincdec152"}, {170, "list170"}, {185, "examine185"}, {186, "examineHSM186"},
    {187, "examine187"}, {190, "list_part190"}, {200, "copy200"}, {211, "CopyOnWrite211"}, {220, "Dummy220"},
    {230, "md5sum230"}, {240, "create_archive240"}, {251, "restore_archive251"}, {270, "ProbeServer270"},
    {280, "fetchqueue280"}, {291, "wipe_candidates291"}, {300, "threads300"}, {311, "Variable311"},
    {312, "statistic312"}, {314, "updatecounters314"}, {315, "write_to_hpss315"}, {316, "read_from_hpss316"},
    {317, "online317"},
});
// clang-format on

constexpr auto services = std::to_array<ServiceInfo>({
    {shared_service, "rxafs", fileserver, AfsServer::fileserver},
    {shared_service, "rxafscb", cache_manager, AfsServer::cache_manager},
    {shared_service, "bozo", bos, AfsServer::bos},
    {volume_service, "afsvol", volser},
    {vote_service, "ubik_vote", ubik_vote},
    {51, "ubik_disk", ubik_disk},
    {52, "vl", vl},
    {73, "pr", pr},
    {409, "rxstats", rxstats},
    {900, "rxosd", rxosd},
});

}  // namespace

std::span<const ServiceInfo> all_services() {
    return services;
}

const ServiceInfo* find_service(std::uint32_t id, AfsServer server) {
    const auto* found = std::find_if(services.begin(), services.end(), [&](const ServiceInfo& service) {
        return service.id == id && service.server == server;
    });
    return found != services.end() ? found : nullptr;
}

const OpcodeInfo* find_opcode(std::uint32_t service_id, AfsServer server, std::uint32_t opcode) {
    const ServiceInfo* service = find_service(service_id, server);
    if (service == nullptr) return nullptr;
    for (const OpcodeInfo& info : service->opcodes) {
        if (info.number == opcode) return &info;
    }
    return nullptr;
}

}  // namespace rpcscope::protocol::afs
