#include "callbacks.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "openafs.h"
#include "options.h"

enum {
    callback_service = 1,

    opcode_call_back = 204,
    opcode_init_call_back_state = 205,
    opcode_probe = 206,
    opcode_init_call_back_state3 = 213,
    opcode_probe_uuid = 214,
    opcode_tell_me_about_yourself = 65538,
};

// TellMeAboutYourself's reply on the wire.
struct Identity {
    uint32_t interface_count;
    uint32_t uuid[11];
    uint32_t addresses_masks_and_mtus[3][32];
    uint32_t capability_count;
};

static afs_int32 introduce(struct rx_call* call) {
    struct Identity identity = {.uuid = {htonl(getpid())}};
    return rx_Write(call, (char*)&identity, sizeof identity) == sizeof identity ? 0 : RXGEN_SS_MARSHAL;
}

static afs_int32 answer(struct rx_call* call) {
    uint32_t opcode = 0;
    if (rx_Read(call, (char*)&opcode, sizeof opcode) != sizeof opcode) return RXGEN_DECODE;
    switch (ntohl(opcode)) {
        case opcode_tell_me_about_yourself: return introduce(call);
        // Nothing is cached, so there is nothing to forget.
        case opcode_call_back:
        case opcode_init_call_back_state:
        case opcode_init_call_back_state3:
        case opcode_probe:
        case opcode_probe_uuid: return 0;
        default: return RXGEN_OPCODE;
    }
}

void serve_callbacks(void) {
    static struct rx_securityClass* security[1];
    security[0] = rxnull_NewServerSecurityObject();
    if (!rx_NewService(0, callback_service, "callbacks", security, 1, answer)) {
        fail("cannot start a service", "callbacks");
    }
    rx_StartServer(0);
}
