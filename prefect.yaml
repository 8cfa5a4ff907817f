# `prefect deploy --all` creates these deployments. docs/refresh.md shows how to start the workers.
# They run the Autocast that is installed on each worker, with that worker's AUTOCAST_* settings.
name: autocast
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - name: nightly
    entrypoint: autocast.flows.build.refresh
    description: Fetch what is new, retry what is pending, and bring every stage up to date.
    # Yesterday's last WARCs are uploaded some hours after midnight.
    schedules:
      - cron: "0 6 * * *"
        timezone: UTC
    # One run catches up on all the nights that were missed, so the others need not start.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool: &cpu
      name: cpu
      job_variables: &in_the_workers_folder
        # Or else a relative root would lie in a folder that Prefect deletes after the run.
        working_dir: .

  - name: range
    entrypoint: autocast.flows.build.rebuild
    description: Build every stage for a range of days.
    work_pool: *cpu

  - name: split
    entrypoint: autocast.flows.releasing.release
    description: Create a release, and hand it to the training deployment.
    parameters:
      hand_off_to: train/gpu
    work_pool: *cpu

  - name: gpu
    entrypoint: autocast.flows.training.train
    description: Rerank a release's articles, then train and score the models.
    work_pool:
      name: gpu
      job_variables: *in_the_workers_folder
