# Keeps `tiebreak ship` running whenever you are logged in to Windows, as a scheduled task.
#   $env:TIEBREAK_TOKEN = '...'
#   powershell -ExecutionPolicy Bypass -File install.ps1 --to URL [any other argument of `tiebreak ship`]
#   powershell -ExecutionPolicy Bypass -File install.ps1 --remove
$ErrorActionPreference = 'Stop'

$name = 'Tiebreak shipper'
$folder = Join-Path $env:LOCALAPPDATA 'tiebreak-shipper'
$launcher = Join-Path $folder 'ship.ps1'

function Remove-Shipper {
    Unregister-ScheduledTask -TaskName $name -Confirm:$false -ErrorAction SilentlyContinue
    # Ending the task would leave the launcher's children running.
    Get-CimInstance Win32_Process -Filter "Name = 'powershell.exe'" |
        Where-Object { "$($_.CommandLine)".Contains($launcher) } |
        ForEach-Object { taskkill /F /T /PID $_.ProcessId | Out-Null }
    Remove-Item -LiteralPath $folder -Recurse -ErrorAction SilentlyContinue
}

if ($args -contains '--remove') {
    Remove-Shipper
    exit
}

$tiebreak = (Get-Command tiebreak).Source
# From the folder that the task will start in, so that a mistake shows now.
Set-Location $HOME
& $tiebreak ship @args --once
if ($LASTEXITCODE -gt 1) { exit $LASTEXITCODE }

Remove-Shipper
New-Item -ItemType Directory -Force -Path $folder | Out-Null
$settings = @{ Program = $tiebreak; Arguments = @($args); DataFolder = $env:TIEBREAK_HOME }
if ($env:TIEBREAK_TOKEN) {
    # Windows encrypts a secure string for this user alone.
    $settings.Token = ConvertTo-SecureString $env:TIEBREAK_TOKEN -AsPlainText -Force
}
$settings | Export-Clixml -LiteralPath (Join-Path $folder 'settings.xml')
Set-Content -LiteralPath $launcher -Value @'
$settings = Import-Clixml -LiteralPath (Join-Path $PSScriptRoot 'settings.xml')
$env:TIEBREAK_TOKEN = [Net.NetworkCredential]::new('', [securestring]$settings.Token).Password
$env:TIEBREAK_HOME = $settings.DataFolder
$log = Join-Path $PSScriptRoot 'shipper.log'
while ($true) {
    & $settings.Program ship $settings.Arguments 2>&1 |
        ForEach-Object { Add-Content -LiteralPath $log -Value "$_" }
    Start-Sleep -Seconds 10
}
'@

$action = New-ScheduledTaskAction -Execute 'powershell.exe' -WorkingDirectory $HOME `
    -Argument "-NoProfile -WindowStyle Hidden -ExecutionPolicy Bypass -File `"$launcher`""
$trigger = New-ScheduledTaskTrigger -AtLogOn -User "$env:USERDOMAIN\$env:USERNAME"
# By default a task ends after three days, and whenever a laptop is unplugged.
$limits = New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero) `
    -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
Register-ScheduledTask -TaskName $name -Action $action -Trigger $trigger -Settings $limits | Out-Null
Start-ScheduledTask -TaskName $name
"The shipper is running. Its log: $(Join-Path $folder 'shipper.log')"
