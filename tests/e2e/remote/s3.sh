#!/usr/bin/env bash
# MinIO as the remote cache, with SigV4 and the AWS variables.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
start_minio
export SYCLINK_REMOTE=s3://builds/sycl/cache AWS_ENDPOINT_URL=http://127.0.0.1:$minio_port AWS_REGION=eu-north-1
export AWS_ACCESS_KEY_ID=builder AWS_SECRET_ACCESS_KEY=sesame/+key
export AWS_SHARED_CREDENTIALS_FILE=$PWD/credentials AWS_CONFIG_FILE=$PWD/aws-config
expect_sharing
[ -d "$work/minio/builds/sycl/cache/ac" ]
expect_kept_secret sesame

AWS_SECRET_ACCESS_KEY=sesame-wrong expect_remote_trouble SignatureDoesNotMatch
expect_kept_secret sesame
SYCLINK_REMOTE=s3://absent expect_remote_trouble NoSuchBucket
AWS_REGION=us-west-2 expect_remote_trouble 'AuthorizationHeaderMalformed; set AWS_REGION'
AWS_ACCESS_KEY_ID='' expect_remote_trouble 'no AWS credentials were found'

# Temporary credentials, as a CI job gets them.
curl -sf --aws-sigv4 aws:amz:eu-north-1:sts --user builder:sesame/+key \
    --data 'Action=AssumeRole&Version=2011-06-15' "$AWS_ENDPOINT_URL/" >role
field() { sed -n "s|.*<$1>\(.*\)</$1>.*|\1|p" role; }
next_machine 2>/dev/null
AWS_ACCESS_KEY_ID=$(field AccessKeyId) AWS_SECRET_ACCESS_KEY=$(field SecretAccessKey) \
AWS_SESSION_TOKEN=$(field SessionToken) link_and_compare -arch=dg2
expect_counts remote_hits=1

# Keys in a profile are refused by name, and a profile with a program takes its place.
printf '[default]\r\naws_access_key_id = other\r\n[ci]\r\naws_access_key_id = builder\r\naws_secret_access_key=sesame/+key\r\n' >credentials
printf '[profile ci]\nregion = eu-north-1\n' >aws-config
unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_REGION
AWS_PROFILE=ci expect_remote_trouble "aws_access_key_id in the AWS profile 'ci' is not supported"
expect_in findings 'credential_process = aws configure export-credentials --profile ci'
expect_not_in findings sesame
echo '{"Version": 1, "AccessKeyId": "builder", "SecretAccessKey": "sesame/+key"}' >keys
printf '[profile syclink]\ncredential_process = cat "%s"\nregion = eu-north-1\n' "$PWD/keys" >>aws-config
next_machine 2>/dev/null
AWS_PROFILE=syclink link_and_compare -arch=dg2
expect_counts remote_hits=1
