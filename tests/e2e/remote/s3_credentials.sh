#!/usr/bin/env bash
# MinIO with odd prefixes, and with keys from a program and from a web identity token.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
kernel B 'id + 10' | sycl b

# nginx publishes the key of an OpenID provider, as a CI service does.
base64url() { basenc --base64url -w0 | tr -d =; }
start_nginx
issuer=http://127.0.0.1:$nginx_port
openssl genrsa -out issuer.key 2048
modulus=$(openssl rsa -in issuer.key -noout -modulus | cut -d= -f2 | basenc --base16 -d | base64url)
jq -n --arg n "$modulus" '{keys: [{kty: "RSA", alg: "RS256", kid: "one", e: "AQAB", n: $n}]}' >"$work/www/keys"
jq -n --arg issuer "$issuer" '{issuer: $issuer, jwks_uri: "\($issuer)/keys"}' >"$work/www/openid"
token_for() {
    local header claims
    header=$(printf '{"alg":"RS256","kid":"one"}' | base64url)
    claims=$(printf '{"iss":"%s","sub":"job","aud":"%s","exp":%d}' "$issuer" "$1" $((EPOCHSECONDS + 3600)) | base64url)
    echo "$header.$claims.$(printf %s "$header.$claims" | openssl dgst -sha256 -sign issuer.key | base64url)"
}
MINIO_IDENTITY_OPENID_CONFIG_URL=$issuer/openid MINIO_IDENTITY_OPENID_CLIENT_ID=runner \
    MINIO_IDENTITY_OPENID_ROLE_POLICY=readwrite start_minio
export AWS_ENDPOINT_URL=http://127.0.0.1:$minio_port AWS_REGION=eu-north-1
export AWS_SHARED_CREDENTIALS_FILE=$PWD/credentials AWS_CONFIG_FILE=$PWD/aws-config

expect_remote_hit() {
    syclink clean >/dev/null
    syclink stats --zero >/dev/null
    syclink link b.bc -o app.img
    expect_counts remote_hits=1 remote_errors=0
}
expect_finding() {
    expect_status 1 syclink doctor >findings
    expect_in findings "$1"
}

export SYCLINK_REMOTE='s3://builds/c++/arch=gpü/a%20b(1)'
AWS_ACCESS_KEY_ID=builder AWS_SECRET_ACCESS_KEY=sesame/+key syclink link b.bc -o app.img
syclink flush
expect_counts remote_uploads=2 remote_errors=0
[ -d "$work/minio/builds/c++/arch=gpü/a b(1)/ac" ]

# A program may print temporary keys.
curl -sf --aws-sigv4 aws:amz:eu-north-1:sts --user builder:sesame/+key \
    --data 'Action=AssumeRole&Version=2011-06-15' "$AWS_ENDPOINT_URL/" >role
field() { sed -n "s|.*<$1>\(.*\)</$1>.*|\1|p" role; }
printf '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "%s", "SessionToken": "%s"}' \
    "$(field AccessKeyId)" "$(field SecretAccessKey)" "$(field SessionToken)" >temporary-keys
printf '[default]\ncredential_process = cat "%s"\n' "$PWD/temporary-keys" >aws-config
expect_remote_hit

# A program runs once for many links, without a shell, and again for a job with other variables.
cat >'print keys' <<END
#!/bin/sh
echo "\$1" >>$PWD/runs
cat $PWD/answer
END
chmod +x 'print keys'
answer() { jq -n "{Version: 1, AccessKeyId: \"builder\", SecretAccessKey: \"sesame/+key\"} + $1" >answer; }
expect_runs() { expect_equal "$(wc -l <runs)" "$1"; }
answer '{}'
printf '[default]\ncredential_process = "%s" "%s"\n' "$PWD/print keys" "\$HOME ; *" >aws-config
expect_remote_hit
MAKELEVEL=2 expect_remote_hit
expect_equal "$(cat runs)" "\$HOME ; *"
JOB=second expect_remote_hit
expect_runs 2

# Keys are renewed before they expire.
export JOB=brief
answer '{Expiration: (now + 3 | todate)}'
expect_remote_hit
answer '{Expiration: "9999-01-01T00:00:00.5+01:00"}'
has_renewed() { expect_remote_hit && [ "$(wc -l <runs)" = 4 ]; }
eventually has_renewed
expect_remote_hit
expect_runs 4

# Keys that the server refuses are fetched again.
export JOB=rotated
answer '{SecretAccessKey: "sesame-old"}'
expect_finding SignatureDoesNotMatch
answer '{}'
syclink doctor >findings

export JOB=faulty
answer '{Expiration: "2020-01-01T00:00:00Z"}'
expect_finding 'expired at 2020-01-01'
answer '{Expiration: "tomorrow"}'
expect_finding 'an Expiration that is not like'
answer '{Version: 2}'
expect_finding '"Version": 1'
answer '{AccessKeyId: null}'
expect_finding 'gave no AccessKeyId'
echo sesame >answer
expect_finding 'did not print a JSON object'
rm answer
syclink clean >/dev/null
syclink link b.bc -o app.img 2>errors
expect_in errors 'print keys failed with status 1: cat:'
expect_kept_secret sesame

rm aws-config
export AWS_WEB_IDENTITY_TOKEN_FILE=token
AWS_ROLE_ARN=arn:minio:iam:eu-north-1::role/$(printf runner | openssl sha1 -binary | base64url)
export AWS_ROLE_ARN
token_for runner >token
expect_remote_hit
# The next job's token is in the same file, and does not get the keys of the last.
token_for stranger >token
expect_finding 'did not take the web identity token: HTTP 400'
expect_kept_secret "$(cut -d. -f3 token)"

# A shared daemon runs its own program, and never a user's.
unset AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_ARN
for owner in daemon user; do
    printf '[default]\ncredential_process = "%s" %s\n' "$PWD/print keys" $owner >$owner-config
done
answer '{}'
rm runs
export SYCLINK_SOCKET=$work/socket
AWS_CONFIG_FILE=$PWD/daemon-config SYCLINK_GROUP=$(id -gn) syclinkd --shared &
eventually syclink status
AWS_CONFIG_FILE=$PWD/user-config expect_remote_hit
expect_equal "$(cat runs)" daemon
