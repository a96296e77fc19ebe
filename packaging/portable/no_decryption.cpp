// libarchive's zip reader refers to OpenSSL, which it calls only once it has a passphrase. We never give it
// one, so these take the place of 5 MB of cryptography in the programs that link libarchive statically.
#include <cstdlib>

#define NEVER_CALLED(name)   \
    extern "C" void name() { \
        std::abort();        \
    }

// NOLINTBEGIN(readability-identifier-naming)
NEVER_CALLED(EVP_CIPHER_CTX_free)
NEVER_CALLED(EVP_CIPHER_CTX_new)
NEVER_CALLED(EVP_EncryptInit_ex)
NEVER_CALLED(EVP_EncryptUpdate)
NEVER_CALLED(EVP_MAC_CTX_free)
NEVER_CALLED(EVP_MAC_CTX_new)
NEVER_CALLED(EVP_MAC_fetch)
NEVER_CALLED(EVP_MAC_final)
NEVER_CALLED(EVP_MAC_free)
NEVER_CALLED(EVP_MAC_init)
NEVER_CALLED(EVP_MAC_update)
NEVER_CALLED(EVP_aes_128_ecb)
NEVER_CALLED(EVP_aes_192_ecb)
NEVER_CALLED(EVP_aes_256_ecb)
NEVER_CALLED(OPENSSL_cleanse)
NEVER_CALLED(PKCS5_PBKDF2_HMAC_SHA1)
// NOLINTEND(readability-identifier-naming)
