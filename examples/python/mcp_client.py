"""Asks `guard mcp` about two commands, with the official Python SDK's client. `guard` must be on PATH."""

import asyncio

from mcp import Client, StdioServerParameters


async def main() -> None:
    async with Client(StdioServerParameters(command="guard", args=["mcp"])) as client:
        print(*(tool.name for tool in (await client.list_tools()).tools))
        for command in ["cd dist; rm -rf ./*", "cd dist && rm -rf ./*"]:
            result = await client.call_tool("verify_cli", {"artifact": command, "spec": {"cwd": "/home/dev/app"}})
            print(f"{(result.structured_content or {})['verdict']}: {command}")


asyncio.run(main())
