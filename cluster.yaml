# A Ray cluster on AWS. Replace the REPLACE-ME values, then run `ray up cluster.yaml` from the
# root of the checkout. docs/launch.md has the steps.
cluster_name: specsweep
auth_mode: token # `ray up` copies your ~/.ray/auth_token to the head, and the head to its workers
max_workers: 10 # both groups together, so that CPU workers leave room for GPU ones
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false # stopped instances would go on paying for their disks

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # keeps runs away from the driver
    node_config:
      <<: &every_node
        ImageId: ami-REPLACE-ME # Ubuntu Server 24.04 for x86-64
        # Without a group of yours, Ray makes one that opens SSH to the whole internet.
        SecurityGroupIds: [sg-REPLACE-ME]
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 100, VolumeType: gp3, Encrypted: true}
      InstanceType: m7i.large

  cpu:
    min_workers: 0
    max_workers: 8
    resources: {} # Ray looks up the instance type's cores and memory
    node_config:
      <<: *every_node
      InstanceType: c7a.4xlarge
      InstanceMarketOptions: {MarketType: spot}

  gpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 0} # or Ray would also rent these for CPU runs; GPU runs ask for no core
    node_config:
      <<: *every_node
      ImageId: ami-REPLACE-ME-GPU # Ubuntu 24.04 with NVIDIA driver 580 or later
      InstanceType: g6.xlarge
      InstanceMarketOptions: {MarketType: spot}
    # A group's list replaces all other setup commands, so it repeats the first two.
    worker_setup_commands:
      - &get_uv >-
        sudo apt-get -qq update;
        sudo apt-get -qq -o DPkg::Lock::Timeout=600 install python3-venv &&
        /usr/bin/python3 -m venv ~/uv && ~/uv/bin/pip install --quiet uv==0.14.1
      - &make_environment >-
        ~/uv/bin/uv venv --clear --python 3.14.11 ~/venv &&
        (grep -qF 'venv/bin:' ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH' >> ~/.bashrc)
      - >-
        ~/uv/bin/uv pip install --python ~/venv --compile-bytecode -c ~/release/versions.txt
        "$(echo ~/release/*.whl)[cuda]"

# Named one by one, because Ray reads every file under a mount, even the excluded ones.
file_mounts:
  ~/specsweep/pyproject.toml: pyproject.toml
  ~/specsweep/README.md: README.md
  ~/specsweep/specsweep: specsweep
  ~/specsweep/jobs: jobs
rsync_exclude: [__pycache__]

# The head builds the wheel and chooses every library's version once. Workers get both from it,
# so one that starts days later installs the same.
cluster_synced_files: [~/release]

setup_commands:
  - *get_uv
  - *make_environment

head_setup_commands:
  - >-
    rm -rf ~/release && ~/uv/bin/uv build --python ~/venv --wheel -o ~/release ~/specsweep
  - >-
    printf '%s\n' ray==2.61.0 boto3 |
    ~/uv/bin/uv pip compile --quiet --python ~/venv --all-extras ~/specsweep/pyproject.toml -
    --no-emit-package specsweep -o ~/release/versions.txt
  - >-
    ~/uv/bin/uv pip install --python ~/venv --compile-bytecode -c ~/release/versions.txt
    ~/release/*.whl boto3

worker_setup_commands:
  - >-
    ~/uv/bin/uv pip install --python ~/venv --compile-bytecode -c ~/release/versions.txt
    ~/release/*.whl

# These run on the cluster's own machines, where `ray stop` can only hit an earlier `ray up`.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
