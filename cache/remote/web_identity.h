/* Trades a CI job's OpenID token for keys, by AssumeRoleWithWebIdentity of AWS's Security Token
 * Service (STS). That request is not signed. */
#pragma once

#include "cache/remote/credentials.h"

RemoteStatus web_identity_trade(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                Credentials *credentials, Error *err);
