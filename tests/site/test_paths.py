"""The permissions of the files in the data directory."""

import os


def test_data_files_are_private_even_in_a_world_writable_directory(installation):
    data_directory = installation.directory / "home"
    data_directory.mkdir()
    data_directory.chmod(0o777)
    file_names = ["secret-key", "broker.sqlite3"]
    if not installation.database:
        file_names += ["clearsense.sqlite3", "clearsense.sqlite3-wal", "clearsense.sqlite3-shm"]
    for file_name in file_names:
        (data_directory / file_name).touch()
        (data_directory / file_name).chmod(0o666)

    previous_umask = os.umask(0)
    try:
        installation.start()
        installation.run("backup", data_directory / "backup.zip")
    finally:
        os.umask(previous_umask)

    data_paths = [path for path in data_directory.iterdir() if path.suffix != ".lock"]
    modes_by_name = {path.name: path.stat().st_mode & 0o777 for path in data_paths}
    assert modes_by_name.keys() >= {*file_names, "backup.zip"}
    modes_open_to_others = {name: oct(mode) for name, mode in modes_by_name.items() if mode & 0o077}
    assert modes_open_to_others == {}
