#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

// Builds XDR and ONC RPC messages, without a record mark:
//     rpc_call(7, 100003, 3, 1, auth_sys(1000)).opaque("file handle").bytes()
#include "unit/layers.h"

namespace rpcscope::test {

class Xdr {
  public:
    Xdr() = default;
    Xdr(std::initializer_list<std::uint32_t> values) { words(values); }

    Xdr& u32(std::uint32_t value) {
        for (const unsigned shift : {24U, 16U, 8U, 0U})
            bytes_.push_back(static_cast<std::uint8_t>(value >> shift));
        return *this;
    }

    Xdr& words(std::initializer_list<std::uint32_t> values) {
        for (const std::uint32_t value : values) u32(value);
        return *this;
    }

    /// Padded, with no length in front.
    Xdr& fixed(std::string_view data) {
        bytes_.insert(bytes_.end(), data.begin(), data.end());
        bytes_.resize((bytes_.size() + 3) / 4 * 4);
        return *this;
    }

    Xdr& opaque(std::string_view data) { return u32(static_cast<std::uint32_t>(data.size())).fixed(data); }

    /// `inner` as an opaque.
    Xdr& nested(const Xdr& inner) {
        return u32(static_cast<std::uint32_t>(inner.bytes_.size())).append(inner);
    }

    Xdr& append(const Xdr& more) {
        bytes_.insert(bytes_.end(), more.bytes_.begin(), more.bytes_.end());
        return *this;
    }

    [[nodiscard]] std::vector<std::uint8_t> bytes() const { return bytes_; }

  private:
    std::vector<std::uint8_t> bytes_;
};

inline Xdr auth_none() {
    return {0, 0};
}

inline Xdr auth_sys(std::uint32_t uid) {
    return Xdr{1}.nested(Xdr{99}.opaque("client1").words({uid, 100, 2, 4, 24}));
}

enum class GssService : std::uint32_t { krb5 = 1, krb5i = 2, krb5p = 3 };

/// `gss_procedure` is 0 for data, and 1 to 3 for the control procedures.
inline Xdr auth_gss(GssService service, std::uint32_t gss_procedure = 0) {
    return Xdr{6}.nested(Xdr{1, gss_procedure, 77, static_cast<std::uint32_t>(service)}.opaque("context"));
}

inline Xdr gss_verifier() {
    return Xdr{6}.opaque("a checksum of the header.");
}

/// Arguments or results as krb5i sends them.
inline Xdr with_integrity(const Xdr& body) {
    return Xdr{}.nested(Xdr{77}.append(body)).opaque("a checksum of the body");
}

/// A call up to its arguments.
inline Xdr rpc_call(std::uint32_t xid, std::uint32_t program, std::uint32_t version, std::uint32_t procedure,
                    const Xdr& credential = auth_none(), const Xdr& verifier = auth_none()) {
    return Xdr{xid, 0, 2, program, version, procedure}.append(credential).append(verifier);
}

/// An accepted reply up to its results.
inline Xdr rpc_reply(std::uint32_t xid, std::uint32_t accept_stat = 0, const Xdr& verifier = auth_none()) {
    return Xdr{xid, 1, 0}.append(verifier).u32(accept_stat);
}

/// A COMPOUND's arguments. Each operation is its number followed by its own arguments.
inline Xdr compound(std::uint32_t minor_version, const std::vector<Xdr>& operations) {
    Xdr arguments = Xdr{}.opaque("tag").words({minor_version, static_cast<std::uint32_t>(operations.size())});
    for (const Xdr& operation : operations) arguments.append(operation);
    return arguments;
}

}  // namespace rpcscope::test
