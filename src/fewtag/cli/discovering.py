"""`discover`."""

from fewtag.cli.commands import Call, Folder
from fewtag.cli.reading import FilesRead
from fewtag.cli.summary import show_holding, show_line
from fewtag.cli.terminal import command_line, print_json, say
from fewtag.core.wording import counted

_LISTED, _TYPICAL = 30, 5


def discover(call: Call, folder: Folder) -> None:
    """Sort a folder's images into clusters, with no labels and no tags."""
    request, output = call.request, call.request.output
    assert output
    with call.opened() as collection:
        from fewtag.pipeline.destinations import check_destinations
        from fewtag.pipeline.discovering import by_cluster
        from fewtag.pipeline.run.discovery import write_clusters

        check_destinations(collection.workspace, request.outputs)
        read = FilesRead.of(collection.pipeline)
        members = collection.discover(request.n)
        write_clusters(collection.pipeline, members, output)
        clusters = by_cluster(members)
        if request.report:
            from fewtag.report.contact_sheet import write_contact_sheet

            write_contact_sheet(collection.workspace, clusters, read.skipped, request.report)
        options = collection.workspace.options
    read.show()
    noun = "region" if options.regions else "image"
    say(f"{counted(len(members), noun)} in {counted(len(clusters), 'cluster')}", "bold")
    width = max((len(first.name or "") for first, *_ in clusters[:_LISTED]), default=0)
    for cluster in clusters[:_LISTED]:
        first = cluster[0]
        name = f"  {first.name or '':{width}}" if width else ""
        say(f"  {first.cluster:>3}{name}  {len(cluster):>7,}  like {first.path}")
    if len(clusters) > _LISTED:
        say(f"  and {len(clusters) - _LISTED:,} more")
    show_line("Wrote", ", ".join(map(str, request.outputs)))
    show_holding(vars(options), ("exclude", "names"))
    say(f"To name them, open Explore in: {command_line('review', folder, state=request.state)}")
    if request.json:
        described = [
            {
                "cluster": cluster[0].cluster,
                "name": cluster[0].name,
                "images": len(cluster),
                "typical": [member.path for member in cluster[:_TYPICAL]],
            }
            for cluster in clusters
        ]
        print_json({"images": len(members), "clusters": described, **read.as_json()})
