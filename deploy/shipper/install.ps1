# Installs the shipper, and keeps it running whenever you are logged in to Windows.
#   $env:TIEBREAK_TOKEN = '...'
#   powershell -ExecutionPolicy Bypass -File install.ps1 --to URL [any other argument of `tiebreak ship`]
#   powershell -ExecutionPolicy Bypass -File install.ps1 --check
#   powershell -ExecutionPolicy Bypass -File install.ps1 --remove
$ErrorActionPreference = 'Stop'

$name = 'Tiebreak shipper'
$folder = Join-Path $env:LOCALAPPDATA 'tiebreak-shipper'
$launcher = Join-Path $folder 'ship.ps1'
$venv = Join-Path $folder 'venv'

function Stop-Shipper {
    Unregister-ScheduledTask -TaskName $name -Confirm:$false -ErrorAction SilentlyContinue
    # Ending the task would leave the launcher's children running.
    Get-CimInstance Win32_Process -Filter "Name = 'powershell.exe'" |
        Where-Object { "$($_.CommandLine)".Contains($launcher) } |
        ForEach-Object { taskkill /F /T /PID $_.ProcessId | Out-Null }
}

function Install-Shipper {
    $wheel = Get-ChildItem -LiteralPath $PSScriptRoot -Filter 'tiebreak_shipper-*.whl' | Select-Object -Last 1
    $package = if ($wheel) { $wheel.FullName } else { $PSScriptRoot }
    $python = if ($env:PYTHON) { $env:PYTHON } elseif (Get-Command py -ErrorAction SilentlyContinue) { 'py' } else { 'python' }
    & $python -m venv --clear $venv
    if ($LASTEXITCODE) { exit 1 }
    $python = Join-Path $venv 'Scripts\python.exe'
    & $python -m pip install --quiet --disable-pip-version-check $package
    if ($LASTEXITCODE) { exit 1 }
    & $python -m pip uninstall --quiet --quiet --yes pip setuptools # half of its size
}

if ($args -contains '--remove') {
    Stop-Shipper
    Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue
    exit
}
if ($args.Count -and $args[0] -eq '--check') {
    if (-not (Test-Path -LiteralPath $launcher)) { throw 'The shipper is not installed: run this with --to URL' }
    Set-Location $HOME
    & $launcher @args
    exit $LASTEXITCODE
}

$tiebreak = (Get-Command tiebreak -ErrorAction SilentlyContinue).Source
if (-not $tiebreak) {
    $tiebreak = Join-Path $venv 'Scripts\tiebreak.exe'
    if (-not (Test-Path -LiteralPath $tiebreak)) { Install-Shipper }
}
# From the folder that the task will start in, so that a mistake shows now.
Set-Location $HOME
& $tiebreak ship @args --once
if ($LASTEXITCODE -gt 1) { exit $LASTEXITCODE }

Stop-Shipper
New-Item -ItemType Directory -Force -Path $folder | Out-Null
$settings = @{ Program = $tiebreak; Arguments = @($args); Variables = @{} }
# A task does not inherit this terminal's variables. Windows encrypts a secure string for this user alone.
foreach ($variable in 'TIEBREAK_TOKEN', 'TIEBREAK_HOME', 'SSL_CERT_FILE', 'HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY', 'NO_PROXY') {
    if ($value = [Environment]::GetEnvironmentVariable($variable)) {
        $settings.Variables[$variable] = ConvertTo-SecureString $value -AsPlainText -Force
    }
}
$settings | Export-Clixml -LiteralPath (Join-Path $folder 'settings.xml')
Set-Content -LiteralPath $launcher -Value @'
$settings = Import-Clixml -LiteralPath (Join-Path $PSScriptRoot 'settings.xml')
foreach ($each in $settings.Variables.GetEnumerator()) {
    [Environment]::SetEnvironmentVariable($each.Key, [Net.NetworkCredential]::new('', [securestring]$each.Value).Password)
}
if ($args) {
    & $settings.Program ship $settings.Arguments @args
    exit $LASTEXITCODE
}
$log = Join-Path $PSScriptRoot 'shipper.log'
while ($true) {
    & $settings.Program ship $settings.Arguments 2>&1 |
        ForEach-Object { Add-Content -LiteralPath $log -Value "$_" }
    Start-Sleep -Seconds 10
}
'@

# Windows Terminal ignores -WindowStyle Hidden, and closing its window would end the shipper.
$action = New-ScheduledTaskAction -Execute 'conhost.exe' -WorkingDirectory $HOME `
    -Argument "--headless powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File `"$launcher`""
$trigger = New-ScheduledTaskTrigger -AtLogOn -User "$env:USERDOMAIN\$env:USERNAME"
# By default a task ends after three days, and whenever a laptop is unplugged.
$limits = New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero) `
    -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
Register-ScheduledTask -TaskName $name -Action $action -Trigger $trigger -Settings $limits | Out-Null
Start-ScheduledTask -TaskName $name
"The shipper is running. Its log: $(Join-Path $folder 'shipper.log')"
'To see whether your events arrive, run this again with --check'
