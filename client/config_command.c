#include "client/config_command.h"

#include "base/config_file.h"

#include <stdio.h>

static const char *shown_value(const Client *client, SettingId id)
{
    Locations locations;
    Error ignored;
    if ((id == SETTING_DIR || id == SETTING_SOCKET)
        && locations_find(&client->settings, client->arena, &locations, &ignored))
        return id == SETTING_DIR ? locations.root : locations.socket;
    return setting_shown(&client->settings, id, client->arena);
}

static void print_all(const Client *client)
{
    const char *path = config_path(client->arena);
    printf("# Config file: %s\n", path ? path : "none");
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        printf("\n# %s\n# %s; from %s\n%s = %s\n", setting_rows[id].help,
               setting_variable(client->arena, id), client->settings.of[id].origin,
               setting_rows[id].key, shown_value(client, id));
}

static bool update(Client *client, SettingId id, const char *value, Error *err)
{
    const char *path = config_path(client->arena);
    if (!path)
        return fail(err, ERR_INPUT, "no place for a config file; set SYCLINK_CONFIG or HOME");
    if (*value && !settings_set(&client->settings, id, value, "syclink config", err))
        return false;
    if (!config_update(path, id, value, client->arena, err))
        return false;
    if (setting_rows[id].scope == SCOPE_DAEMON)
        puts("The daemon reads this when it next starts; `syclink stop` ends the current one.");
    return true;
}

static bool run(Client *client, const Strings *args, Error *err)
{
    /* Setting a key must work even when the file holds a bad value for it. */
    bool is_update = args->count == 2;
    bool is_loaded = config_load(&client->settings, client->arena, err);
    if (!is_loaded && !is_update)
        return false;
    if (!args->count) {
        print_all(client);
        return true;
    }
    SettingId id = setting_find(args->items[0]);
    if (id == SETTING_COUNT)
        return fail(err, ERR_INPUT, "unknown setting '%s'; `syclink config` lists them",
                    args->items[0]);
    if (args->count > 2)
        return fail(err, ERR_INPUT, "usage: syclink config [KEY [VALUE]]");
    if (is_update)
        return update(client, id, args->items[1], err);
    return puts(shown_value(client, id)) >= 0;
}

int command_config(Client *client, const Strings *args)
{
    Error err = { .status = 1 };
    if (!run(client, args, &err))
        return client_fail(&err);
    return 0;
}
