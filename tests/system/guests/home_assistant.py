"""Runs Home Assistant's core, MQTT integration and one automation, in its own environment.

Each line of input is a request in JSON, and is answered with every state and notification.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

import yaml
from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def start(folder, port, automation):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    hass.config.components.update({"http", "file_upload"})  # No web server is wanted.
    assert await async_setup_component(hass, "homeassistant", {})
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    broker = {"broker": "127.0.0.1", "port": port, "username": "homeassistant", "password": "ha"}
    made = await hass.config_entries.flow.async_configure(form["flow_id"], broker)
    assert made["type"] == "create_entry", made
    config = {"automation": [yaml.safe_load(automation)]}
    assert await async_setup_component(hass, "automation", config)
    await hass.async_start()
    return hass


async def main(folder, port, automation):
    hass, notifications = await start(folder, int(port), automation), []
    hass.services.async_register(
        "notify", "mobile_app_my_phone", lambda call: notifications.append(dict(call.data))
    )
    while line := await asyncio.to_thread(sys.stdin.readline):
        match json.loads(line):
            case {"call": [domain, service], "entity": entity}:
                await hass.services.async_call(domain, service, {"entity_id": entity}, True)
            case {"fire": event, "data": data}:
                hass.bus.async_fire(event, data)
        states = {each.entity_id: each.state for each in hass.states.async_all()}
        print(json.dumps(states | {"notifications": notifications}), flush=True)
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(*sys.argv[1:]))
